package toolset

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

func isTransient(problem diag.Problem) bool { return problem.Transient }

// leftOut returns the files that are missing from a build which met a transient problem.
func leftOut(b *bundle.Bundle, files []string) []string {
	if !slices.ContainsFunc(b.Problems, isTransient) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return slices.Contains(b.Files, file) })
}

// serves says whether any of t's tools comes from one of files. t may be nil.
func (t *Toolset) serves(files []string) bool {
	return t != nil && (slices.ContainsFunc(t.Tools, func(served tool.Tool) bool { return slices.Contains(files, served.Origin.File) }) ||
		slices.ContainsFunc(t.Servers, func(served *Server) bool { return slices.Contains(files, served.Origin.File) }))
}

// standIn serves t's code in place of a build that has the problems. Its grants, settings and files are those of
// spec, so nothing that has been taken away lives on.
func (t *Toolset) standIn(ctx context.Context, spec Spec, problems []diag.Problem) (*Toolset, error) {
	spec.Retry = false
	kept, err := open(ctx, spec, t.Bundle, t.choice, t)
	if err != nil {
		return nil, err
	}
	kept.Tools = slices.DeleteFunc(kept.Tools, func(served tool.Tool) bool { return !slices.Contains(spec.Files, served.Origin.File) })
	kept.Servers = slices.DeleteFunc(kept.Servers, func(served *Server) bool { return !slices.Contains(spec.Files, served.Origin.File) })
	kept.Problems = slices.Concat(problems, []diag.Problem{{Warning: true, Message: "the last good build is served until this one succeeds"}})
	return kept, nil
}

// retry loads the files again in another worker. That one takes over only if it has more to serve,
// so an attempt that fails costs the other tools neither their place nor their module state.
func (in *instance) retry(ctx context.Context, spec Spec) *instance {
	next, err := start(ctx, &instance{id: in.id, version: in.version, spec: spec, bundle: in.bundle, guard: in.guard})
	if err != nil {
		return in
	}
	was, now := in.manifest, next.manifest
	lost := len(now.Tools) < len(was.Tools) || slices.ContainsFunc(was.Files, func(file string) bool { return !slices.Contains(now.Files, file) })
	if lost || len(now.Files) == len(was.Files) && len(now.Tools) == len(was.Tools) {
		next.close()
		return in
	}
	return next
}

// Unbuilt says whether a transient problem of the build has left the toolset with no tool.
func (t *Toolset) Unbuilt() bool {
	return len(t.Tools)+len(t.Servers) == 0 && slices.ContainsFunc(t.Bundle.Problems, isTransient)
}

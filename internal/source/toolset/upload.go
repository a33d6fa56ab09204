package toolset

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox"
)

// A Prepared is a sealed bundle with its list of tools. It needs no source to run, and can be cached as JSON.
type Prepared struct {
	Bundle   *bundle.Bundle
	Manifest *manifest
}

// Prepare runs the files of a sealed build once, in a worker that it then ends, to find their tools.
func Prepare(ctx context.Context, spec Spec, sealed *bundle.Sealed) (*Prepared, []diag.Problem, error) {
	in := &instance{spec: spec, bundle: sealed.Bundle, guard: spec.guard(sealed.Bundle)}
	m, worker, err := in.discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	worker.Close()
	spec.Compiler.Prefetch(ctx, in.bundle)
	problems := m.Problems
	for i := range m.Tools {
		if problem := readDescriptor(spec.Compiler.Dir, &m.Tools[i]); problem != nil {
			problems = append(problems, *problem)
		}
	}
	// What calls will lack is judged by the grants that they will have.
	online := *spec.Upload
	online.Offline, spec.Upload = false, &online
	return &Prepared{Bundle: in.bundle, Manifest: m}, append(problems, lacks(sealed.Needs, spec.guard(in.bundle), problems)...), ctx.Err()
}

// Namespaces are those that the tools' descriptors name, sorted.
func (p *Prepared) Namespaces() []string {
	var names []string
	for _, listed := range p.Manifest.Tools {
		names = append(names, listed.Namespaces...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Open returns a toolset with a worker of its own, which starts at the first call and ends with ctx.
func (p *Prepared) Open(ctx context.Context, spec Spec) *Toolset {
	in := &instance{id: p.Bundle.ID, version: p.Bundle.ID, spec: spec, bundle: p.Bundle, guard: spec.guard(p.Bundle), manifest: p.Manifest}
	in.allowPromotion(ctx, p.Bundle.ID, spec.BuildForV8)
	in.pool = sandbox.NewPool(ctx, 1, in.boot)
	t := &Toolset{Bundle: p.Bundle, Servers: in.servers(), instance: in}
	for _, listed := range p.Manifest.Tools {
		t.Tools = append(t.Tools, in.tool(listed, spec.Tools))
	}
	return t
}

// dir is the folder that the tools are told they are in.
func (s Spec) dir() string {
	if s.Upload != nil {
		return bundle.SealedDir
	}
	return s.Compiler.Dir
}

func (s Spec) surroundings() (worktree string, computer map[string]any) {
	computer = machine()
	if s.Upload == nil {
		return worktreeOf(s.dir()), computer
	}
	computer["home"], computer["temp"], computer["hostname"], computer["cpus"] = s.dir(), "/tmp", "toolrack", 1
	return s.dir(), computer
}

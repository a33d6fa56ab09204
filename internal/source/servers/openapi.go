package servers

import (
	"context"
	"path/filepath"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/openapi"
)

// described serves the operations of an OpenAPI file. Its files are watched even when they cannot be read.
func described(ctx context.Context, spec Spec) *backend {
	dir := spec.Compiler.Dir
	api, err := openapi.Read(ctx, openapi.Options{Dir: dir, Protected: spec.Protected, Server: spec.Server, Cache: spec.Compiler.Cache})
	b := &backend{guard: spec.newGuard(), version: api.Version(), replays: true}
	b.inputs = bundle.Inputs{Sources: map[string]string{}, Folders: map[string]string{}}
	for name, stamp := range api.Files {
		file := filepath.Join(dir, name)
		b.inputs.Sources[file], b.inputs.Folders[filepath.Dir(file)] = stamp, ""
		if actual := guard.Real(file); stamp != "" {
			b.inputs.Sources[actual], b.inputs.Folders[filepath.Dir(actual)] = stamp, ""
		}
	}
	if err == nil {
		b.tools, err = api.Tools(spec.Server, b.guard, spec.Upload != nil)
	}
	if err != nil {
		b.problems = append(b.problems, spec.problem("cannot be served: %v", err))
	} else if len(api.Operations)+len(api.LeftOut)+len(spec.Server.Tools) == 0 {
		b.problems = append(b.problems, spec.warning("has no tools, because %s has no operations under paths", spec.Server.OpenAPI))
	}
	for _, cause := range api.LeftOut {
		b.problems = append(b.problems, spec.problem("leaves out %s", cause))
	}
	return b
}

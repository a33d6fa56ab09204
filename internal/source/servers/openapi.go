package servers

import (
	"context"
	"path/filepath"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/openapi"
)

// described serves the operations of an OpenAPI file.
func described(ctx context.Context, spec Spec) *backend {
	b := &backend{guard: spec.newGuard(), replays: true}
	var api *openapi.API
	var err error
	if spec.Built != nil {
		api = spec.Built.API
	} else {
		api, err = openapi.Read(ctx, openapi.Options{Dir: spec.Compiler.Dir, Protected: spec.Protected, Server: spec.Server, Cache: spec.Compiler.Cache})
		b.inputs = inputsOf(spec.Compiler.Dir, api)
	}
	if b.version = api.Version(); err == nil {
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

// inputsOf has the files that could not be read too, so that they are watched.
func inputsOf(dir string, api *openapi.API) bundle.Inputs {
	inputs := bundle.Inputs{Sources: map[string]string{}, Folders: map[string]string{}}
	for name, stamp := range api.Files {
		file := filepath.Join(dir, name)
		inputs.Sources[file], inputs.Folders[filepath.Dir(file)] = stamp, ""
		if actual := guard.Real(file); stamp != "" {
			inputs.Sources[actual], inputs.Folders[filepath.Dir(actual)] = stamp, ""
		}
	}
	return inputs
}

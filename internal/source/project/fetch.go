package project

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/toolset"
)

// Fetch gets the packages that a project's tools, servers and tests import, by compiling them. It runs nothing.
// A file that does not compile is an error, since it may import more than was found.
func Fetch(ctx context.Context, compiler *bundle.Compiler) error {
	t := &Tests{Compiler: compiler}
	if err := t.look(); err != nil {
		return err
	}
	var errs []error
	note := func(b *bundle.Bundle, err error) {
		if errs = append(errs, err); err == nil {
			for _, problem := range b.Problems {
				errs = append(errs, problem)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.layout.files)) {
		note(t.build(ctx, name))
	}
	for _, server := range t.settings.Servers {
		if server.Kind == config.ServerFile || server.Kind == config.ServerPackage {
			spec := toolset.Spec{Compiler: compiler, Files: []string{toolset.ProgramFile(server)}, Config: server.Toolset, Env: t.env, Log: slog.Default()}
			b, _, err := toolset.Build(ctx, spec, spec.Builder(ctx))
			if err == nil {
				b.Problems = servers.BuildProblems(server, b)
			}
			note(b, err)
		}
	}
	for _, file := range t.Files {
		spec, _ := t.Spec(file) // a file that two toolsets include imports the same under either
		spec.Protected, spec.Log = nil, slog.Default()
		note(toolset.BuildTest(ctx, spec, file))
	}
	return errors.Join(errs...)
}

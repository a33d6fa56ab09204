package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/source/upload"
)

func (a *app) fetchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fetch",
		Short: "Download all that the project needs to run with no registry",
		Long: "Download into the cache the packages that the project's tools and tests import, those of the sandbox's own library, " +
			"Deno, and the frameworks that uploads use. No tool is run.",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error { return a.fetch(command.Context()) },
	}
}

func (a *app) fetch(ctx context.Context) error {
	dir, err := a.dir()
	if err != nil {
		return err
	}
	compiler, err := project.Compiler(dir, a.options.Progress)
	if err != nil {
		return err
	}
	steps := []struct {
		what     string
		run      func() error
		optional bool
	}{
		{what: "the packages of the project and its tests", run: func() error { return project.Fetch(ctx, compiler) }},
		{what: "the sandbox's library and locale data", run: func() error { return compiler.FetchLibrary(ctx) }},
		// Without it toolsets still run, on the embedded engine.
		{what: "Deno, for the engine V8", run: func() error { _, err := compiler.Deno(ctx); return err }, optional: true},
		// These are fetched with no token, which a private registry refuses, and many projects take no uploads.
		{what: "the frameworks for uploads", run: func() error { return upload.FetchFrameworks(ctx, compiler.Cache) }, optional: true},
	}
	var failures []error
	for _, step := range steps {
		err := step.run()
		if ctx.Err() != nil {
			return errInterrupted
		} else if err == nil {
			fmt.Println("Fetched", step.what)
			continue
		}
		if err = fmt.Errorf("cannot fetch %s:\n%s", step.what, printable(err.Error())); step.optional {
			warn(err)
		} else {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

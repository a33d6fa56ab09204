package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/cli/internal/scaffold"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/tool"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Start a project with one working tool, and types for an editor",
		Long: "Start a project with one working tool, and types for an editor. It keeps .env out of git.\n\n" +
			"In a project that has tools already, such as a fresh clone, it writes no tool.",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := os.MkdirAll(a.options.Dir, 0o755); err != nil {
				return err
			}
			if added, err := scaffold.Ignore(a.options.Dir, config.EnvFileName); err != nil {
				warn(fmt.Sprintf("git may pick up %s, with its secrets: %v", config.EnvFileName, err))
			} else if added {
				fmt.Printf("Added %s to .gitignore\n", config.EnvFileName)
			}
			tools, problems, err := a.survey(command.Context())
			if err != nil {
				return err
			}
			tools = slices.DeleteFunc(tools, func(t tool.Tool) bool { return t.Origin.IsGo() })
			if len(tools) == 0 && len(problems) == 0 {
				return a.create(command.Context(), "hello", "")
			}
			var packages []string
			for _, t := range tools {
				packages = append(packages, scaffold.Packages(t.Origin.Style)...)
			}
			fmt.Println("This project has tools already, so none is added. The editor's types are written.")
			return a.equipEditor(command.Context(), packages)
		},
	}
}

func (a *app) createCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create NAME", Short: "Write a new tool from a template",
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	styles := strings.Join(scaffold.Styles(), ", ")
	style := command.Flags().String("style", "", "write it in this `STYLE`: "+styles)
	completeFlag(command, "style", cobra.FixedCompletions(scaffold.Styles(), cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, args []string) error {
		name := args[0]
		if err := scaffold.CheckName(name); err != nil {
			return usageError{err}
		}
		if *style != "" && !slices.Contains(scaffold.Styles(), *style) {
			return usagef("%q is not a style. The styles are %s", *style, styles)
		}
		tools, _, err := a.survey(command.Context())
		if err != nil {
			return err
		}
		// A second tool of the same name would take the first out of service.
		if t, taken := named(tools, name); taken {
			return fmt.Errorf("a tool named %s already exists, in %s. Choose another name", name, cmp.Or(t.Origin.File, "Go"))
		}
		return a.create(command.Context(), name, *style)
	}
	return command
}

func (a *app) create(ctx context.Context, name, style string) error {
	_, usual := scaffold.Defaults(a.options.Dir)
	style = cmp.Or(style, usual)
	files, err := scaffold.Tool(a.options.Dir, name, style)
	if err != nil {
		return err
	}
	for _, file := range files {
		fmt.Println("Created", file)
	}
	if err := a.equipEditor(ctx, scaffold.Packages(style)); err != nil {
		return err
	}
	if settings, err := config.Load(a.options.Dir); err == nil && settings.Project.Include != nil {
		fmt.Printf("%s sets include, so the tool is served only if a pattern there matches it.\n", config.FileName)
	}
	fmt.Printf("\nTry it: %s call %s name=World\n", a.name, name)
	return nil
}

// equipEditor installs types. Tools run without them, so only an interruption is an error.
func (a *app) equipEditor(ctx context.Context, packages []string) error {
	wroteConfig, err := scaffold.Editor(a.options.Dir)
	if wroteConfig {
		fmt.Println("Created tsconfig.json")
	}
	if err == nil {
		packages = slices.Compact(slices.Sorted(slices.Values(append(packages, "@types/node"))))
		err = a.withPackages(func(resolver *npm.Resolver) error { return resolver.InstallTypes(ctx, packages) })
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	if err != nil {
		warn(fmt.Sprintf("an editor will lack some types: %v\nTo try again: %s init", err, a.name))
	}
	return nil
}

func (a *app) withPackages(use func(*npm.Resolver) error) error {
	dir, err := a.dir()
	if err != nil {
		return err
	}
	resolver, err := project.Packages(dir, a.options.Progress)
	if err != nil {
		return err
	}
	return errors.Join(use(resolver), resolver.Close())
}

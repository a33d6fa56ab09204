package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/config"
)

func (a *app) allowCommand() *cobra.Command {
	kinds := strings.Join(config.GrantKinds(), ", ")
	command := &cobra.Command{
		Use:   "allow KIND VALUE...",
		Short: "Add a grant to " + config.FileName,
		Long:  "Add a grant to " + config.FileName + ", keeping its comments. KIND is one of " + kinds + ".",
		Example: fmt.Sprintf(`  %[1]s allow net api.github.com
  %[1]s allow env REGION
  %[1]s allow run 'git status'`, a.name),
		Args: takes(2, -1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return config.GrantKinds(), cobra.ShellCompDirectiveNoFileComp
		},
	}
	toolset := command.Flags().String("toolset", "", "give the grant to the toolset `NAME`, not to the project's own tools")
	command.RunE = func(_ *cobra.Command, args []string) error {
		kind := args[0]
		if !slices.Contains(config.GrantKinds(), kind) {
			return usagef("%q is not a kind of grant. The kinds are %s", kind, kinds)
		}
		if err := a.allow(os.Stdout, *toolset, kind, args[1:]...); err != nil {
			return err
		}
		fmt.Fprint(os.Stderr, caution(kind))
		return nil
	}
	return command
}

// allow adds a grant, and says on out what it did.
func (a *app) allow(out io.Writer, toolset, kind string, values ...string) error {
	dir, err := a.dir()
	if err != nil {
		return err
	}
	added, err := config.AddGrant(dir, toolset, kind, values...)
	if err != nil {
		return err
	}
	if len(added) == 0 {
		fmt.Fprintf(out, "%s already allows that.\n", config.FileName)
	}
	for _, value := range added {
		fmt.Fprintf(out, "Allowed %s %q in %s.\n", kind, value, config.FileName)
	}
	return nil
}

// caution gives the line, if any, that a person should read about a kind of grant.
func caution(kind string) string {
	if kind == "run" {
		return "A program runs outside the sandbox and is as powerful as its user: it can read, write and reach all that you can.\n"
	}
	return ""
}

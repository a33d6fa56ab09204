package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/cli/internal/scaffold"
	"github.com/toolrack/toolrack/internal/build/share"
	"github.com/toolrack/toolrack/internal/build/share/draft"
	"github.com/toolrack/toolrack/internal/config"
)

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Take over the MCP servers of Claude, Cursor or VS Code",
		Long: "Write a [servers] table for each server in a client's mcp.json, and put its keys in " + config.EnvFileName + ".\n" +
			"No server is started, and the client's file stays as it is.",
		Example: fmt.Sprintf("  %[1]s import .mcp.json\n  %[1]s import ~/.cursor/mcp.json --yes", a.name),
		Args:    takes(1, 1),
	}
	yes := command.Flags().BoolP("yes", "y", false, "give the grants that the servers appear to need")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		dir, err := a.dir()
		if err != nil {
			return err
		}
		file := args[0]
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		var failed error
		hadKeys := false
		err = a.sharing(ctx, dir, *yes).Import(ctx, file, func(entry share.Imported) {
			switch {
			case entry.Err != nil:
				fmt.Println(printable(fmt.Sprintf("error: %s was not imported: %v", entry.Name, entry.Err)))
				failed = errReported
			case entry.Server == nil:
				fmt.Printf("Skipped %s, because %s\n", printable(entry.Name), entry.Skipped)
			default:
				printServer(entry.Server)
				hadKeys = hadKeys || len(entry.Server.Values) > 0
			}
		})
		if err != nil {
			return errors.New(printable(err.Error()))
		}
		fmt.Printf("Run %s check, and then replace the imported servers in %s with toolrack.\n", a.name, args[0])
		if hadKeys {
			fmt.Println("Until then, that file still has the keys.")
		}
		return failed
	}
	return command
}

// consentToServer asks for the grants that a server appears to need.
func consentToServer(ctx context.Context, d *draft.Draft) bool {
	var grants []string
	for _, grant := range d.Wanted {
		grants = append(grants, "  "+describeGrant(grant)+"\n")
	}
	return confirm(ctx, fmt.Sprintf("%s appears to need:\n%sGive it these grants?", d.Name, strings.Join(grants, "")))
}

func printServer(c *share.ServerChange) {
	if c.Existed {
		fmt.Printf("%s already has [servers.%s]\n", config.FileName, c.Name)
	} else {
		fmt.Printf("Added [servers.%s] to %s\n", c.Name, config.FileName)
	}
	if len(c.Values) > 0 {
		fmt.Printf("  in %s: %s\n", config.EnvFileName, strings.Join(slices.Sorted(maps.Keys(c.Values)), ", "))
	}
	given, withheld := c.Given, c.Wanted
	if c.Granted {
		given, withheld = slices.Concat(given, withheld), nil
	}
	for _, grant := range given {
		fmt.Println("  granted: " + describeGrant(grant))
	}
	for _, grant := range withheld {
		fmt.Println("  appears to need: " + describeGrant(grant))
	}
	if len(withheld) > 0 {
		fmt.Println("  To grant that, run this command again with --yes.")
	}
	for _, note := range c.Notes {
		fmt.Println("  note: " + printable(note))
	}
}

// tryServer starts a server that has been added, and says what it has or what is wrong with it.
func (a *app) tryServer(ctx context.Context, name string) {
	tools, problems, err := a.survey(ctx)
	if err != nil {
		warn(err.Error())
		return
	}
	var names []string
	for _, t := range tools {
		if t.Origin.Toolset == name {
			names = append(names, t.Name)
		}
	}
	if len(names) > 0 {
		fmt.Printf("It has %s, such as %s.\n", count(len(names), "tool"), names[0])
	}
	for _, problem := range problems {
		if strings.HasPrefix(problem.Message, "the server "+name+" ") {
			warn(printable(problem.Message))
		}
	}
}

// hideEnvFile keeps the keys that are about to be written out of git.
func hideEnvFile(ctx context.Context, dir string) error {
	if exec.CommandContext(ctx, "git", "-C", dir, "ls-files", "--error-unmatch", config.EnvFileName).Run() == nil {
		return fmt.Errorf("git tracks %s, so its keys would be committed. First run: git rm --cached %[1]s", config.EnvFileName)
	}
	_, err := scaffold.Ignore(dir, config.EnvFileName)
	return err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/build/share"
	"github.com/toolrack/toolrack/internal/build/share/draft"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/tool"
)

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add PACKAGE|URL|FILE...",
		Short: "Add npm packages, MCP servers and OpenAPI files",
		Long: "Fetch packages from your npm registry, an archive or a folder, and record them in package.json and toolrack.lock. No install script is run.\n" +
			"A package's tools get a toolset of their own, and the grants that they ask for only if you consent.\n" +
			"A package that is an MCP server, a server's address and an OpenAPI file each get a [servers] table in " + config.FileName + ".",
		Example: fmt.Sprintf("  %[1]s add date-fns yaml@2\n  %[1]s add ./weather-1.0.0.tgz --yes\n  %[1]s add @modelcontextprotocol/server-memory\n  %[1]s add https://mcp.example.com/mcp\n  %[1]s add hr.yaml", a.name),
		Args:    takes(1, -1),
	}
	var server share.ServerOptions
	command.Flags().StringVar(&server.Name, "name", "", "call the server `NAME`")
	command.Flags().StringVar(&server.URL, "url", "", "reach an OpenAPI file's API at `URL`")
	command.Flags().StringArrayVarP(&server.Headers, "header", "H", nil, "send a remote server or an API the header `'Name: value'`; a key in it goes to "+config.EnvFileName)
	return a.installing(command, func(p share.Project, ctx context.Context, specs []string) ([]share.Change, error) {
		p.Server = server
		return p.Add(ctx, specs)
	})
}

// sharing returns the project for commands that add to it. yes consents to every grant.
func (a *app) sharing(ctx context.Context, dir string, yes bool) share.Project {
	return share.Project{
		Dir: dir, Progress: a.options.Progress,
		Tools: func() ([]tool.Tool, error) {
			tools, _, err := a.survey(ctx)
			return tools, err
		},
		Consent: func(c share.Change) bool {
			printOffer(c.Name, c.Version, c.Tools, c.Wanted)
			return len(c.Wanted) == 0 || yes || confirm(ctx, "Give it these grants?")
		},
		ConsentToServer: func(d *draft.Draft) bool { return yes || consentToServer(ctx, d) },
		HideEnvFile:     func() error { return hideEnvFile(ctx, dir) },
	}
}

// installing completes a command that brings packages into the project.
func (a *app) installing(command *cobra.Command, install func(share.Project, context.Context, []string) ([]share.Change, error)) *cobra.Command {
	yes := command.Flags().BoolP("yes", "y", false, "give the grants that the packages ask for")
	command.RunE = func(command *cobra.Command, specs []string) error {
		ctx := command.Context()
		dir, err := a.dir()
		if err != nil {
			return err
		}
		changes, err := install(a.sharing(ctx, dir, *yes), ctx, specs)
		if err != nil {
			return errors.New(printable(err.Error()))
		}
		if len(changes) == 0 {
			fmt.Println("The project has no tools from a registry.")
			return nil
		}
		var names []string
		for _, c := range changes {
			if c.Name != "" {
				a.printChange(c)
			}
			if c.Server != nil {
				printServer(c.Server)
				a.tryServer(ctx, c.Server.Name)
			} else if !c.IsServer {
				names = append(names, c.Name)
			}
		}
		if len(names) == 0 {
			return nil
		}
		return a.equipEditor(ctx, names)
	}
	return command
}

func (a *app) printChange(c share.Change) {
	for _, warning := range c.Warnings {
		warn(c.Name + ": " + printable(warning))
	}
	switch c.Previous {
	case "":
		fmt.Printf("Added %s %s\n", c.Name, c.Version)
	case c.Version:
		fmt.Printf("%s is at %s\n", c.Name, c.Version)
	default:
		fmt.Printf("Updated %s from %s to %s\n", c.Name, c.Previous, c.Version)
	}
	for _, grant := range c.Revoked {
		fmt.Printf("It no longer asks for, and no longer has: %s\n", describeGrant(grant))
	}
	switch {
	case c.IsServer:
	case c.Toolset == "":
		fmt.Println("It has no tools to serve. Your own tools can import it.")
	case !c.Granted:
		fmt.Printf("No grant was given, so a tool that needs one is denied. To give them: %s add %s --yes\n", a.name, c.Name)
	case len(c.Wanted) > 0:
		fmt.Printf("Its grants are under [toolsets.%s] in %s.\n", c.Toolset, config.FileName)
	}
}

// printOffer gives each tool one line, so that a description cannot pass for a list of grants.
func printOffer(name, version string, tools []share.Summary, grants []config.Grant) {
	const longest = 100
	oneLine := func(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }
	fmt.Printf("%s %s has %s:\n", name, version, count(len(tools), "tool"))
	for _, t := range tools {
		fmt.Println(strings.TrimRight(fmt.Sprintf("  %.64s  %.*s", oneLine(t.Name), longest, oneLine(t.Description)), " "))
	}
	if len(grants) > 0 {
		fmt.Println("It asks for:")
	}
	note := ""
	for _, grant := range grants {
		fmt.Println("  " + describeGrant(grant))
		if text := caution(grant.Kind); text != "" {
			note = text
		}
	}
	fmt.Print(note)
}

func describeGrant(grant config.Grant) string {
	switch grant.Kind {
	case config.SecretToHost:
		return fmt.Sprintf("secret %s, sent to %s", grant.Value, grant.Host)
	case config.SecretInBody:
		return fmt.Sprintf("secret %s, also in a request's body", grant.Value)
	case config.SecretPerUser:
		return fmt.Sprintf("secret %s, which each caller gives for themselves", grant.Value)
	case config.SecretRevealed:
		return fmt.Sprintf("secret %s, with its value shown to the tool", grant.Value)
	}
	return grant.Kind + " " + printable(grant.Value)
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/tool"
)

// listed is a tool as --json shows it: what REST lists, and where it was defined.
type listed struct {
	rest.Listed
	tool.Origin
}

func describe(t tool.Tool) listed {
	return listed{rest.Describe(t), t.Origin}
}

func (a *app) toolsCommand() *cobra.Command {
	command := &cobra.Command{Use: "tools", Short: "Create, list and inspect tools"}
	command.AddCommand(a.createCommand(), a.listCommand(), a.showCommand())
	return command
}

func (a *app) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the tools",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	serverFlag(command)
	asJSON := jsonFlag(command)
	format := command.Flags().String("format", "", "print definitions ready to send: "+strings.Join(llm.Formats(), ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(llm.Formats(), cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *format != "" && !slices.Contains(llm.Formats(), *format) {
			return usagef("there is no format %q. The formats are %s", *format, strings.Join(llm.Formats(), ", "))
		}
		rack, err := a.reachFor(command)
		if err != nil {
			return err
		}
		defer rack.Close()
		warnOfProblems(rack)
		tools := rack.Tools(command.Context())
		if *format != "" {
			return printJSON(llm.Definitions(llm.Format(*format), tools))
		}
		if *asJSON {
			described := make([]listed, len(tools))
			for i, t := range tools {
				described[i] = describe(t)
			}
			return printJSON(map[string]any{"tools": described})
		}
		if _, remote := rack.(*remoteRack); remote && len(tools) == 0 {
			fmt.Fprintln(os.Stderr, "The server has no tools for this token.")
		} else if len(tools) == 0 {
			fmt.Fprintf(os.Stderr, "This project has no tools. To write one: %s tools create NAME\n", a.name)
		}
		table := newTable()
		for _, t := range tools {
			fmt.Fprintf(table, "%s\t%s\n", t.Name, printable(firstLine(t.Description)))
		}
		return table.Flush()
	}
	return command
}

func (a *app) showCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "show NAME", Short: "Show a tool's description, place and arguments",
		Args: takes(1, 1), ValidArgsFunction: a.completeTool,
	}
	serverFlag(command)
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		rack, err := a.reachFor(command)
		if err != nil {
			return err
		}
		defer rack.Close()
		t, err := a.find(command.Context(), rack, args[0])
		if err != nil {
			return err
		}
		warnOfProblems(rack)
		engine := engineOf(rack, t)
		if *asJSON {
			return printJSON(struct {
				listed
				Engine string `json:"engine,omitempty"`
				Reason string `json:"engineReason,omitempty"`
			}{describe(t), string(engine.Engine), engine.Reason})
		}
		return show(t, placeOf(rack, t), engine)
	}
	return command
}

// engineOf is empty for a tool that is not from the project's files.
func engineOf(rack toolHost, t tool.Tool) toolrack.EngineChoice {
	for _, choice := range rack.Engines() {
		if t.Origin.File != "" && t.Origin.Version == 0 && choice.Toolset == t.Origin.Toolset {
			return choice
		}
	}
	return toolrack.EngineChoice{}
}

// placeOf is empty where a server has not told the token's holder.
func placeOf(rack toolHost, t tool.Tool) string {
	if remote, ok := rack.(*remoteRack); ok && remote.listing.Origins == nil {
		return ""
	}
	if t.Origin.Line > 0 {
		return fmt.Sprintf("%s:%d", t.Origin.File, t.Origin.Line)
	}
	return cmp.Or(t.Origin.File, "Go")
}

func show(t tool.Tool, place string, engine toolrack.EngineChoice) error {
	fmt.Println(printable(strings.TrimSpace(t.Name + "\n" + t.Description)))
	fmt.Println()
	table := newTable()
	for _, row := range [][2]string{
		{"Title", t.Title}, {"Defined in", place}, {"Style", t.Origin.Style}, {"Toolset", t.Origin.Toolset}, {"Engine", describeEngine(engine)},
	} {
		if row[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", row[0], printable(row[1]))
		}
	}
	if hints := t.Hints(); hints != (tool.Annotations{}) {
		fmt.Fprintf(table, "Effects:\t%s\n", core.Effects(hints))
	}
	if t.NeedsManager {
		fmt.Fprintln(table, "Approval:\ta manager's, for every call")
	} else if t.AlwaysAsks() {
		fmt.Fprintln(table, "Approval:\tneeded for every call")
	}
	if parameters := parametersOf(t.InputSchema); len(parameters) > 0 {
		fmt.Fprintln(table, "\nArguments:")
		for _, p := range parameters {
			fmt.Fprintln(table, printable(fmt.Sprintf("  %s\t%s\t%s\t%s", p.name, p.shape, p.presence(), firstLine(p.description()))))
		}
	}
	return table.Flush()
}

// find returns the named tool. Its error suggests the name that was meant, and tells of files that did not load.
func (a *app) find(ctx context.Context, rack toolHost, name string) (tool.Tool, error) {
	tools := rack.Tools(ctx)
	if t, ok := named(tools, tool.ListedName(name)); ok {
		return t, nil
	}
	failure := tool.Errorf(tool.NotFound, "there is no tool named %q. ", name)
	if meant := nearest(tools, name); meant != "" {
		failure.Message += fmt.Sprintf("Did you mean %q?", meant)
	} else {
		failure.Message += fmt.Sprintf("To see the tools: %s tools list", a.name)
	}
	heading := "\nIt may be among those that failed to load:"
	for _, problem := range rack.Problems() {
		if !problem.Warning {
			failure.Message += heading + "\n" + problem.Error()
			heading = ""
		}
	}
	return tool.Tool{}, failure
}

func named(tools []tool.Tool, name string) (tool.Tool, bool) {
	if i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], true
	}
	return tool.Tool{}, false
}

// nearest gives the name of the tool that name looks like a misspelling of, if there is one.
func nearest(tools []tool.Tool, name string) string {
	// Cobra measures the likeness of command names, and keeps the measure itself private.
	group := &cobra.Command{}
	for _, t := range tools {
		group.AddCommand(&cobra.Command{Use: t.Name, Run: func(*cobra.Command, []string) {}})
	}
	for group.SuggestionsMinimumDistance = range 2 + min(len(name), 64)/4 {
		if suggestions := group.SuggestionsFor(name); len(suggestions) > 0 {
			return suggestions[0]
		}
	}
	return ""
}

func warnOfProblems(rack toolHost) {
	for _, problem := range rack.Problems() {
		warn(problem)
	}
}

func jsonFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print JSON")
}

func newTable() *tabwriter.Writer {
	return tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.Join(strings.Fields(line), " ")
}

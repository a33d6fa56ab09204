package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/tool"
)

// completionPatience bounds how long a project that is slow to load can freeze the shell.
const completionPatience = 3 * time.Second

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the command has no such flag
	}
}

// toolsToComplete lists the tools in silence, since anything printed would land in the line being typed.
func (a *app) toolsToComplete(command *cobra.Command) []tool.Tool {
	ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
	defer cancel()
	if server, _ := namedServer(command); server != nil {
		rack, _ := a.reach(ctx, server, nil) // One that cannot be reached has no tools.
		return rack.Tools(ctx)
	}
	quiet := *a
	quiet.options.Progress = nil
	tools, _, _ := quiet.survey(ctx)
	return tools
}

func (a *app) completeTool(command *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, t := range a.toolsToComplete(command) {
			if strings.HasPrefix(t.Name, typed) {
				names = append(names, cobra.CompletionWithDesc(t.Name, firstLine(t.Description)))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeCall(command *cobra.Command, args []string, typed string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completeTool(command, args, typed)
	}
	for _, t := range a.toolsToComplete(command) {
		if t.Name != args[0] {
			continue
		}
		for _, p := range parametersOf(t.InputSchema) {
			key := p.name + "="
			given := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, key) })
			if !given && strings.HasPrefix(key, typed) {
				keys = append(keys, cobra.CompletionWithDesc(key, firstLine(p.description())))
			}
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

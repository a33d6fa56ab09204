package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/source/registry"
)

func (a *app) agentsCommand() *cobra.Command {
	const route = "/v1/agents/%s"
	var settings rest.AgentSettings
	set := exchange[registry.Agent]{"set NAME", "Create or replace an agent", http.MethodPut, route, func() any { return settings }, printAgent}.command(a)
	set.Flags().StringSliceVar(&settings.Tools, "tool", nil, "give it the tools that match `PATTERN`, such as order_*; may be repeated")
	set.Flags().BoolVar(&settings.Functions, "functions", false, "give it every stored function")
	set.Flags().StringVar(&settings.Model, "model", "", "answer with `MODEL`, such as openai/gpt-5, in place of the assistant's own")
	set.Flags().StringVar(&settings.Instructions, "instructions", "", "hand `TEXT` to the model that uses it")
	modeFlag(set, &settings.Mode)

	group := &cobra.Command{Use: "agents", Short: "Manage agents, each of which has a choice of the tools"}
	group.AddCommand(
		exchange[rest.Agents]{"list", "List the agents", http.MethodGet, "/v1/agents", nil, printAgents}.command(a),
		exchange[registry.Agent]{"show NAME", "Show an agent", http.MethodGet, route, nil, printAgent}.command(a),
		set, a.deleteCommand("agent", "Delete an agent"),
	)
	return group
}

func agentTools(agent registry.Agent) string {
	tools := agent.Tools
	if agent.Functions {
		tools = append(tools, "all stored functions")
	}
	if len(tools) == 0 {
		return "no tools"
	}
	return strings.Join(tools, ", ")
}

func printAgents(listing rest.Agents) {
	var rows [][]string
	for _, agent := range listing.Agents {
		rows = append(rows, []string{agent.Name, agentTools(agent)})
	}
	printRows("NAME TOOLS", rows)
}

func printAgent(agent registry.Agent) {
	fmt.Println(printable(fmt.Sprintf("%s has %s, at /agents/%[1]s/mcp", agent.Name, agentTools(agent))))
	if agent.Model != "" {
		fmt.Println("model:", printable(agent.Model))
	}
	if agent.Mode != "" {
		fmt.Println("mode:", printable(string(agent.Mode)))
	}
	if agent.Instructions != "" {
		fmt.Println(printable(agent.Instructions))
	}
}

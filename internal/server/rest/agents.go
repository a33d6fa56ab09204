package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/tool"
)

// Agents is a tenant's stored agents.
type Agents struct {
	Agents []registry.Agent `json:"agents"`
}

// AgentSettings are what an agent is made of.
type AgentSettings struct {
	Tools        []string  `json:"tools,omitempty" doc:"Names, and patterns such as order_*."`
	Functions    bool      `json:"functions,omitempty" doc:"Adds every stored function."`
	Instructions string    `json:"instructions,omitempty"`
	Model        string    `json:"model,omitempty" doc:"Answers in place of the assistant's own, such as openai/gpt-5."`
	Mode         core.Mode `json:"mode,omitempty" doc:"search or code. Its model is then offered a search in place of the list of tools."`
}

func (a *api) agentRoutes() {
	route(a, tool.RoleManager, op("GET /v1/agents", "listAgents", "List the agents"),
		func(ctx context.Context, _ *struct{}) (*response[Agents], error) {
			agents, err := a.Registry.Agents(ctx)
			return respond(Agents{agents}, err)
		})
	route(a, tool.RoleManager, op("GET /v1/agents/{name}", "getAgent", "Get an agent"),
		func(ctx context.Context, in *byName) (*response[registry.Agent], error) {
			return respond(a.Registry.Agent(ctx, in.Name))
		})
	route(a, tool.RoleManager, op("PUT /v1/agents/{name}", "putAgent", "Create or replace an agent"),
		func(ctx context.Context, in *namedBody[AgentSettings]) (*response[registry.Agent], error) {
			return respond(a.Registry.PutAgent(ctx, registry.Agent{
				Name: in.Name, Tools: in.Body.Tools, Functions: in.Body.Functions, Instructions: in.Body.Instructions, Model: in.Body.Model, Mode: in.Body.Mode,
			}))
		})
	route(a, tool.RoleManager, op("DELETE /v1/agents/{name}", "deleteAgent", "Delete an agent"),
		func(ctx context.Context, in *byName) (*struct{}, error) {
			return nil, a.Registry.DeleteAgent(ctx, in.Name)
		})
}

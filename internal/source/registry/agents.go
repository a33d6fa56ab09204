package registry

import (
	"context"
	"path"
	"strings"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxPatterns      = 1000
	maxPatternLength = 128
	maxInstructions  = 64 << 10
)

// An Agent is a choice of its tenant's tools, with instructions for the model that uses them.
type Agent struct {
	Name string `json:"name"`
	// Tools are names, and patterns with *, ? and [a-z].
	Tools []string `json:"tools"`
	// Functions adds every stored function.
	Functions    bool   `json:"functions"`
	Instructions string `json:"instructions,omitempty"`
	// Model, such as openai/gpt-5, answers in place of the assistant's own.
	Model string `json:"model,omitempty"`
	// Mode, if set, offers its model a search in place of the list.
	Mode core.Mode `json:"mode,omitempty"`
}

func agentFields(a *Agent) []any {
	return []any{&a.Name, store.JSON(&a.Tools), &a.Functions, &a.Instructions, &a.Model, &a.Mode}
}

func (a Agent) check() error {
	if len(a.Instructions) > maxInstructions {
		return tool.Errorf(tool.InvalidInput, "instructions: may have at most %d KB", maxInstructions>>10)
	}
	if len(a.Tools) > maxPatterns {
		return tool.Errorf(tool.InvalidInput, "tools: may have at most %d entries. A pattern such as order_* stands for many", maxPatterns)
	}
	for _, pattern := range a.Tools {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || len(pattern) > maxPatternLength {
			return tool.Errorf(tool.InvalidInput, "tools: %.64q is neither a tool's name nor a pattern such as order_*", pattern)
		}
	}
	if _, _, ok := config.SplitModel(a.Model); a.Model != "" && !ok {
		return tool.Errorf(tool.InvalidInput, "model: expected %s, not %.80q", config.ModelHint, a.Model)
	}
	if !a.Mode.Known() {
		return tool.Errorf(tool.InvalidInput, "mode: expected search or code, not %.40q", a.Mode)
	}
	return access.CheckName("name", a.Name)
}

// PutAgent creates or replaces an agent. It may name tools that do not exist yet.
func (r *Registry) PutAgent(ctx context.Context, agent Agent) (Agent, error) {
	return r.putAgent(ctx, agent, true)
}

// CreateAgent is [Registry.PutAgent] that refuses a name which is taken.
func (r *Registry) CreateAgent(ctx context.Context, agent Agent) (Agent, error) {
	return r.putAgent(ctx, agent, false)
}

func (r *Registry) putAgent(ctx context.Context, agent Agent, replace bool) (Agent, error) {
	agent.Tools = append([]string{}, agent.Tools...)
	if _, err := authorise(ctx, tool.RoleManager, "change agents"); err != nil {
		return agent, err
	}
	if err := agent.check(); err != nil {
		return agent, err
	}
	if permit := r.options.PermitModel; permit != nil && agent.Model != "" {
		if err := permit(ctx, agent.Model); err != nil {
			return agent, err
		}
	}
	return agent, r.edit(ctx, topicTools, func(e edit) error {
		if !replace {
			if _, taken, err := store.One(ctx, e.Tx, queries.Get("agents", "named"), agentFields, e.caller.Tenant, agent.Name); err != nil {
				return err
			} else if taken {
				return tool.Errorf(tool.Conflict, "there is already an agent named %s. Choose another name, or edit that one", agent.Name)
			}
		}
		size := rowBytes + len(agent.Instructions) + len(strings.Join(agent.Tools, ""))
		err := e.store(ctx, "put_agent",
			e.caller.Tenant, agent.Name, store.JSON(agent.Tools), agent.Functions, agent.Instructions, size, agent.Model, string(agent.Mode))
		if err != nil {
			return err
		}
		return e.record(ctx, "agent.put", agent.Name, map[string]any{"tools": agent.Tools, "functions": agent.Functions, "model": agent.Model})
	})
}

// Agents lists the stored agents. It is for managers, since an agent may name tools of any namespace.
func (r *Registry) Agents(ctx context.Context) ([]Agent, error) {
	caller, err := authorise(ctx, tool.RoleManager, "read agents")
	if err != nil {
		return nil, err
	}
	return store.All(ctx, r.db, queries.Get("agents", "by_name"), agentFields, caller.Tenant)
}

// Agent returns one stored agent to a manager.
func (r *Registry) Agent(ctx context.Context, name string) (Agent, error) {
	caller, err := authorise(ctx, tool.RoleManager, "read agents")
	if err != nil {
		return Agent{}, err
	}
	agent, found, err := store.One(ctx, r.db, queries.Get("agents", "named"), agentFields, caller.Tenant, name)
	if err == nil && !found {
		err = missing("agent", name)
	}
	return agent, err
}

// DeleteAgent removes an agent. Tokens that are bound to it no longer reach its tools.
func (r *Registry) DeleteAgent(ctx context.Context, name string) error {
	return r.remove(ctx, topicTools, "agent", name)
}

package core

import (
	"context"
	"path"
	"slices"

	"github.com/toolrack/toolrack/tool"
)

// An Agent is a choice of a tenant's tools.
type Agent struct {
	// Tools are listed names, and patterns as [path.Match] reads them.
	Tools []string
	// Functions gives it every stored function. Without it, it has only those that Tools names exactly.
	Functions    bool
	Instructions string
	// Model, such as openai/gpt-5, answers in place of the assistant's own.
	Model string
	Mode  Mode
}

// noAgent stands for an agent that the registry lacks, so that deleting one never widens what its tokens reach.
var noAgent Agent

func (a *Agent) has(entry *Entry) bool {
	if entry.Function {
		return a.Functions || slices.Contains(a.Tools, entry.Name)
	}
	return a.matches(entry.Name)
}

func (a *Agent) matches(name string) bool {
	return slices.ContainsFunc(a.Tools, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
		return matches
	})
}

// AsAgent narrows the context's caller to an agent. To a token that is bound to one, no other exists.
func (c *Catalog) AsAgent(ctx context.Context, name string) (context.Context, Agent, error) {
	caller := tool.CallerFrom(ctx)
	agent, found, err := c.Agent(ctx, name)
	if err != nil {
		return nil, Agent{}, err
	}
	if !found || caller.Agent != "" && caller.Agent != name {
		return nil, Agent{}, tool.Errorf(tool.NotFound, "there is no agent named %.80q", name)
	}
	caller.Agent = name
	return tool.WithCaller(ctx, caller), agent, nil
}

// Agent returns the named agent of the caller's tenant: one of a source, or one that exists by having Go tools.
func (c *Catalog) Agent(ctx context.Context, name string) (agent Agent, found bool, err error) {
	caller := tool.CallerFrom(ctx)
	if err := c.load(ctx, caller.Tenant); err != nil {
		return agent, false, err
	}
	caller.Agent = name
	v := c.view(caller)
	if v.agent != nil && v.agent != &noAgent {
		return *v.agent, true, nil
	}
	return agent, v.indexes[2] != nil, nil
}

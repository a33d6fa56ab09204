package core

import (
	"path"
	"slices"

	"github.com/toolrack/toolrack/tool"
)

// Admits reports whether something in these namespaces exists for a caller of its tenant.
func Admits(namespaces []string, caller tool.Caller) bool {
	return len(namespaces) == 0 || caller.Role.AtLeast(tool.RoleManager) ||
		slices.ContainsFunc(namespaces, func(name string) bool { return slices.Contains(caller.Namespaces, name) })
}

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
	if entry.group != nil && entry.group.Function {
		return a.Functions || slices.Contains(a.Tools, entry.Name)
	}
	return slices.ContainsFunc(a.Tools, func(pattern string) bool {
		matches, _ := path.Match(pattern, entry.Name) // A malformed pattern matches nothing.
		return matches
	})
}

// A sight is the part of a reach that exists for one caller.
type sight struct {
	reach
	caller tool.Caller
	// agent is nil where no agent narrows it.
	agent *Agent
}

func (c *Core) sight(caller tool.Caller) sight {
	s := sight{reach: reach{c.shelf(tool.Audience{})}, caller: caller}
	if caller.Tenant == "" {
		return s
	}
	tenant := c.shelf(tool.Audience{Tenant: caller.Tenant})
	s.reach[1] = tenant
	if caller.Agent == "" {
		return s
	}
	s.reach[2] = c.shelf(tool.Audience{Tenant: caller.Tenant, Agent: caller.Agent})
	if tenant != nil {
		s.agent = tenant.agents[caller.Agent]
	}
	if s.agent == nil && c.supplier.Load() != nil {
		s.agent = &noAgent
	}
	return s
}

// claims appends the entries of that name which the caller sees. A hidden one is no rival.
func (s sight) claims(into []*Entry, name string) []*Entry {
	for i, on := range s.reach {
		if on == nil {
			continue
		}
		agentsOwn := i == len(s.reach)-1
		for _, entry := range on.claims[name] {
			if (entry.group == nil || Admits(entry.group.Namespaces, s.caller)) && (s.agent == nil || agentsOwn || s.agent.has(entry)) {
				into = append(into, entry)
			}
		}
	}
	return into
}

func (s sight) find(name string) *Entry {
	if rivals := s.claims(make([]*Entry, 0, 1), name); len(rivals) == 1 {
		return rivals[0]
	}
	return nil
}

func (s sight) listing() listing {
	all := s.view()
	if s.agent == nil && (!all.namespaced || s.caller.Role.AtLeast(tool.RoleManager)) {
		return all.listing
	}
	var seen listing
	var rivals []*Entry
	for _, name := range all.names {
		rivals = s.claims(rivals[:0], name)
		seen.add(rivals)
	}
	return seen
}

package core

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/tool"
)

// Visible reports whether something in these namespaces exists for a caller of its tenant.
func Visible(namespaces []string, caller tool.Caller) bool {
	return len(namespaces) == 0 || caller.Role.AtLeast(tool.RoleManager) ||
		slices.ContainsFunc(namespaces, func(name string) bool { return slices.Contains(caller.Namespaces, name) })
}

// A view is the part of the catalog that exists for one caller.
type view struct {
	indexes
	caller tool.Caller
	// agent is nil where no agent narrows it.
	agent *Agent
}

func (c *Catalog) view(caller tool.Caller) view {
	v := view{indexes: indexes{c.everyone.Load()}, caller: caller}
	if caller.Tenant == "" {
		return v
	}
	v.indexes[1] = c.index(tool.Audience{Tenant: caller.Tenant})
	if caller.Agent == "" {
		return v
	}
	v.indexes[2] = c.index(tool.Audience{Tenant: caller.Tenant, Agent: caller.Agent})
	// Where agents are read from a registry, one that it lacks has no tools.
	if slices.ContainsFunc(v.indexes[0].all(), func(s *Source) bool { return s.Load != nil && s.Kind == KindRegistry }) {
		v.agent = &noAgent
	}
	for _, source := range v.indexes[1].all() {
		if agent := source.Agents[caller.Agent]; agent != nil {
			v.agent = agent
		}
	}
	return v
}

// named appends the entries of that name which the caller sees. A hidden one clashes with none.
func (v view) named(into []*Entry, name string) []*Entry {
	for i, x := range v.indexes {
		if x == nil {
			continue
		}
		agentsOwn := i == len(v.indexes)-1
		for _, entry := range x.byName[name] {
			if Visible(entry.Namespaces, v.caller) && (v.agent == nil || agentsOwn || v.agent.has(entry)) {
				into = append(into, entry)
			}
		}
	}
	return into
}

// listing leaves out the built-in tools.
func (v view) listing() listing {
	all := v.union()
	if v.agent == nil && (!all.namespaced || v.caller.Role.AtLeast(tool.RoleManager)) {
		return all.listing
	}
	var seen listing
	var sameName []*Entry
	for _, name := range all.names {
		sameName = v.named(sameName[:0], name)
		seen.add(sameName)
	}
	return seen
}

// sameOffer reports whether a later view has the tools and the mode that this one has.
func (v view) sameOffer(later view) bool {
	return later.mode() == v.mode() && slices.Equal(v.listing().entries, later.listing().entries)
}

func (v view) builtIns(ctx context.Context) ([]*Entry, error) {
	entries, err := v.indexes[0].onDemand(ctx, KindBuiltIn, "")
	return slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool {
		return len(v.named(nil, entry.Name)) > 0 || v.agent != nil && !v.agent.has(entry)
	}), err
}

func (x *index) onDemand(ctx context.Context, kind Kind, name string) ([]*Entry, error) {
	for _, source := range x.all() {
		if source.Kind == kind && source.Name == name {
			return source.OnDemand(ctx)
		}
	}
	return nil, nil
}

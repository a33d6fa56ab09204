package core

import (
	"context"
	"log/slog"
	"slices"

	"github.com/toolrack/toolrack/tool"
)

const stockSource = "registry"

// A Stock is all that the registry holds for one tenant.
type Stock struct {
	Groups []*Group
	Agents map[string]*Agent
}

// A Group is the tools of one version of a toolset. It does not change once it is in stock.
type Group struct {
	Tools []tool.Tool
	// Namespaces, if there are any, hide the tools from all but managers and callers that share one.
	Namespaces []string
	// Function marks a stored function.
	Function bool
}

// A Supplier makes sure that a tenant's [Stock] is current. It runs before every lookup, so it must be quick once it is.
type Supplier func(ctx context.Context, tenant string) error

// SetSupplier has tenants stocked when they are first needed. From then on, a caller whose agent is not in
// stock sees only the tools that were added for that very agent.
func (c *Core) SetSupplier(supplier Supplier) { c.supplier.Store(&supplier) }

func (c *Core) supply(ctx context.Context, tenant string) error {
	if supplier := c.supplier.Load(); supplier != nil && tenant != "" {
		return (*supplier)(ctx, tenant)
	}
	return nil
}

// supplyOrLog is for listings, which make do with what was last in stock.
func (c *Core) supplyOrLog(ctx context.Context, tenant string) {
	if err := c.supply(ctx, tenant); err != nil {
		slog.WarnContext(ctx, "the registry's tools may be missing from a list", "tenant", tenant, "error", err)
	}
}

// Restock replaces a tenant's stock in one step, and tells only the subscribers whose own list has changed.
// A group that was in stock before keeps its entries.
func (c *Core) Restock(tenant string, stock Stock) {
	audience := tool.Audience{Tenant: tenant}
	c.mu.Lock()
	before, modes := map[*func()][]*Entry{}, map[*func()]Mode{}
	for changed, caller := range c.listeners[tenant] {
		s := c.sight(caller)
		before[changed], modes[changed] = s.listing().entries, s.mode()
	}
	old := c.shelf(audience)
	next := old.with(stockSource, old.stocked(stock.Groups))
	next.agents = stock.Agents
	c.put(audience, next)
	for changed, caller := range c.listeners[tenant] {
		if s := c.sight(caller); s.mode() == modes[changed] && slices.Equal(before[changed], s.listing().entries) {
			delete(before, changed)
		}
	}
	c.mu.Unlock()
	for changed := range before {
		(*changed)()
	}
}

func (s *shelf) stocked(groups []*Group) []*Entry {
	kept := map[*Group][]*Entry{}
	if s != nil {
		for _, entry := range s.sources[stockSource] {
			kept[entry.group] = append(kept[entry.group], entry)
		}
	}
	var entries []*Entry
	for _, group := range groups {
		if kept[group] == nil {
			kept[group] = s.entries(group.Tools, group)
		}
		entries = append(entries, kept[group]...)
	}
	return entries
}

// Reserved returns the names that tools from outside the registry have, for the tenant or any of its agents.
func (c *Core) Reserved(tenant string) map[string]bool {
	names := map[string]bool{}
	for key, value := range c.shelves.Range {
		if owner := key.(tool.Audience).Tenant; owner != "" && owner != tenant {
			continue
		}
		for source, entries := range value.(*shelf).sources {
			if source == stockSource {
				continue
			}
			for _, entry := range entries {
				names[entry.Name] = true
			}
		}
	}
	return names
}

// AsAgent narrows the context's caller to an agent. To a token that is bound to one, no other exists.
func (c *Core) AsAgent(ctx context.Context, name string) (context.Context, Agent, error) {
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

// Agent returns the named agent of the caller's tenant: one in stock, or one that exists by having Go tools.
func (c *Core) Agent(ctx context.Context, name string) (agent Agent, found bool, err error) {
	caller := tool.CallerFrom(ctx)
	if err := c.supply(ctx, caller.Tenant); err != nil {
		return agent, false, err
	}
	caller.Agent = name
	s := c.sight(caller)
	if s.agent != nil && s.agent != &noAgent {
		return *s.agent, true, nil
	}
	return agent, s.reach[2] != nil, nil
}

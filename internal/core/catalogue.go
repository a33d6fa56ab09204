// Package core holds the catalogue of tools and the one path that every call takes.
package core

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

// Core lists tools and calls them. It is safe for concurrent use.
type Core struct {
	// shelves maps each tool.Audience that has tools to its *shelf. Calls read it without a lock.
	shelves sync.Map

	// mu orders changes, and guards listeners.
	mu sync.Mutex
	// listeners holds the subscribers of each tenant, with the caller that each listens as.
	listeners map[string]map[*func()]tool.Caller
	// supplier is nil without a registry.
	supplier atomic.Pointer[Supplier]
	builtIns atomic.Pointer[builtIns]
	modes    map[Mode]func() []*Entry

	// oversight is nil without a database. usages maps a tenant's name to its *usage.
	oversight *Oversight
	usages    sync.Map

	// watch is nil unless [Core.Watch] was called.
	watch *Watch

	approvals approvals
	rates     rates
	keeper    keeper
}

// An Entry is a tool as it is listed: its name is one that every model accepts.
type Entry struct {
	tool.Tool
	schemas
	// group is nil unless the tool is part of a [Stock].
	group *Group
	// front is nil unless the tool is one of a [Mode].
	front *Front
}

// A Source is a group of tools that change together. Audiences may use the same Name without meeting.
type Source struct {
	Name     string
	Audience tool.Audience
}

// New returns a Core with no tools.
func New() *Core {
	return &Core{approvals: newApprovals(), listeners: map[string]map[*func()]tool.Caller{}}
}

// Replace sets all the tools that come from source, and tells the subscribers in its audience. It takes time
// in proportion to that audience's own tools. Calls that are running finish on the tool they began with.
func (c *Core) Replace(source Source, tools []tool.Tool) {
	audience := source.Audience
	c.mu.Lock()
	old := c.shelf(audience)
	c.put(audience, old.with(source.Name, old.entries(tools, nil)))
	listeners := c.listenersIn(audience)
	c.mu.Unlock()
	for _, changed := range listeners {
		(*changed)()
	}
}

func (c *Core) put(audience tool.Audience, s *shelf) {
	if len(s.sources) == 0 && len(s.agents) == 0 {
		c.shelves.Delete(audience)
	} else {
		c.shelves.Store(audience, s)
	}
}

func (c *Core) listenersIn(audience tool.Audience) []*func() {
	var found []*func()
	if audience == (tool.Audience{}) {
		for _, listeners := range c.listeners {
			found = slices.AppendSeq(found, maps.Keys(listeners))
		}
		return found
	}
	for changed, caller := range c.listeners[audience.Tenant] {
		if audience.Agent == "" || audience.Agent == caller.Agent {
			found = append(found, changed)
		}
	}
	return found
}

// Subscribe has changed called after each change of the tools that the context's caller sees, until stop is called.
// Changed must not block, or use the catalogue.
func (c *Core) Subscribe(ctx context.Context, changed func()) (stop func()) {
	caller := tool.CallerFrom(ctx)
	c.supplyOrLog(ctx, caller.Tenant)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners[caller.Tenant] == nil {
		c.listeners[caller.Tenant] = map[*func()]tool.Caller{}
	}
	c.listeners[caller.Tenant][&changed] = caller
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if delete(c.listeners[caller.Tenant], &changed); len(c.listeners[caller.Tenant]) == 0 {
			delete(c.listeners, caller.Tenant)
		}
	}
}

// List returns the tools that the context's caller may call, sorted by name. The slice is shared: do not change it.
func (c *Core) List(ctx context.Context) []*Entry {
	caller := tool.CallerFrom(ctx)
	c.supplyOrLog(ctx, caller.Tenant)
	s := c.sight(caller)
	return c.withBuiltIns(ctx, s, s.listing().entries)
}

// Lookup returns the named tool of the context's caller, or a [tool.NotFound] error.
func (c *Core) Lookup(ctx context.Context, name string) (*Entry, error) {
	caller := tool.CallerFrom(ctx)
	if err := c.supply(ctx, caller.Tenant); err != nil {
		return nil, tool.AsError(err)
	}
	if entry := c.sight(caller).find(name); entry != nil {
		return entry, nil
	}
	if entry, err := c.builtIn(ctx, c.sight(caller), name); entry != nil || err != nil {
		return entry, err
	}
	return nil, tool.Errorf(tool.NotFound, "there is no tool named %q", name)
}

// Problems says which tools were left out of the list of the context's caller, and why.
func (c *Core) Problems(ctx context.Context) []diag.Problem {
	caller := tool.CallerFrom(ctx)
	c.supplyOrLog(ctx, caller.Tenant)
	return c.sight(caller).listing().problems
}

func (c *Core) shelf(audience tool.Audience) *shelf {
	value, _ := c.shelves.Load(audience)
	s, _ := value.(*shelf)
	return s
}

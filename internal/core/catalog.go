package core

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/tool"
)

// A Catalog knows which tools exist for each caller. The zero Catalog is empty. It is safe for concurrent use.
type Catalog struct {
	// everyone is the index of the zero audience, and indexes maps any other that has sources to its *index.
	// Calls read them without a lock.
	everyone atomic.Pointer[index]
	indexes  sync.Map
	expected atomic.Pointer[expectation]
	rules    rules

	// mu orders changes, and guards subscribers, which are kept by tenant.
	mu          sync.Mutex
	subscribers map[string]map[*subscriber]bool
}

type subscriber struct {
	caller tool.Caller
	// It has one of these.
	changed       func()
	extrasChanged func(Sort)
}

// Replace puts source in the place of the one of the same kind, name and audience, in one step, and tells the subscribers.
// It takes time in proportion to that audience's own tools. Calls that are running finish on the tool they began with.
func (c *Catalog) Replace(source Source) {
	c.mu.Lock()
	var told []*subscriber
	if source.OnDemand == nil { // Such a source knows when its tools come and go, and uses Notify.
		told = c.subscribersIn(source.Audience)
	}
	views := make([][2]view, len(told))
	for i, s := range told {
		views[i][0] = c.view(s.caller)
	}
	c.setIndex(source.Audience, c.index(source.Audience).with(source))
	for i, s := range told {
		views[i][1] = c.view(s.caller)
	}
	c.mu.Unlock()
	for i, s := range told {
		switch before, after := views[i][0], views[i][1]; {
		case s.extrasChanged != nil:
			for _, sort := range changedLists(before.extras(), after.extras()) {
				s.extrasChanged(sort)
			}
		// A change of the registry may be hidden from a subscriber, who must then not hear of it.
		case source.Kind != KindRegistry || !before.sameOffer(after):
			s.changed()
		}
	}
}

// Notify tells a tenant's subscribers that the tools of a [Source.OnDemand] may have come or gone.
func (c *Catalog) Notify(tenant string) {
	c.mu.Lock()
	told := c.subscribersIn(tool.Audience{Tenant: tenant})
	c.mu.Unlock()
	for _, s := range told {
		if s.changed != nil {
			s.changed()
		}
	}
}

func (c *Catalog) subscribersIn(audience tool.Audience) (found []*subscriber) {
	add := func(subscribers map[*subscriber]bool) {
		for s := range subscribers {
			if audience.Agent == "" || audience.Agent == s.caller.Agent {
				found = append(found, s)
			}
		}
	}
	if audience != (tool.Audience{}) {
		add(c.subscribers[audience.Tenant])
		return found
	}
	for _, subscribers := range c.subscribers {
		add(subscribers)
	}
	return found
}

// Subscribe has changed called after each change of the tools that the context's caller sees, until stop is called.
// Changed must not block, or use the catalog.
func (c *Catalog) Subscribe(ctx context.Context, changed func()) (stop func()) {
	return c.subscribe(&subscriber{caller: c.viewForList(ctx).caller, changed: changed})
}

// SubscribeExtras is [Catalog.Subscribe] for the lists of prompts and resources. The sort is [Prompt] or [Resource].
func (c *Catalog) SubscribeExtras(ctx context.Context, changed func(Sort)) (stop func()) {
	return c.subscribe(&subscriber{caller: c.viewForList(ctx).caller, extrasChanged: changed})
}

func (c *Catalog) subscribe(s *subscriber) (stop func()) {
	tenant := s.caller.Tenant
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.subscribers == nil {
		c.subscribers = map[string]map[*subscriber]bool{}
	}
	if c.subscribers[tenant] == nil {
		c.subscribers[tenant] = map[*subscriber]bool{}
	}
	c.subscribers[tenant][s] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if delete(c.subscribers[tenant], s); len(c.subscribers[tenant]) == 0 {
			delete(c.subscribers, tenant)
		}
	}
}

// List returns the tools that the context's caller may call, sorted by name. The slice is shared: do not change it.
func (c *Catalog) List(ctx context.Context) []*Entry {
	c.awaitExpected(ctx)
	v := c.viewForList(ctx)
	entries := v.listing().entries
	builtIns, err := v.builtIns(ctx)
	if err != nil {
		slog.WarnContext(ctx, "the built-in tools may be missing from a list", "tenant", v.caller.Tenant, "error", err)
	}
	for _, entry := range builtIns {
		at, _ := slices.BinarySearchFunc(entries, entry.Name, func(e *Entry, name string) int { return strings.Compare(e.Name, name) })
		entries = slices.Insert(slices.Clip(entries), at, entry)
	}
	return c.ruledList(ctx, v.caller.Tenant, entries)
}

// Lookup returns the named tool of the context's caller, or a [tool.NotFound] error.
func (c *Catalog) Lookup(ctx context.Context, name string) (*Entry, error) {
	caller := tool.CallerFrom(ctx)
	if err := c.load(ctx, caller.Tenant); err != nil {
		return nil, tool.AsError(err)
	}
	// This is read before the view, so that tools which arrive in between are not missed.
	expected := c.expected.Load()
	v := c.view(caller)
	if found := v.named(make([]*Entry, 0, 1), name); len(found) == 1 {
		return c.ruled(ctx, caller.Tenant, found[0])
	}
	builtIns, err := v.builtIns(ctx)
	if err != nil {
		return nil, tool.AsError(err)
	}
	if entry := findEntry(builtIns, name); entry != nil {
		return c.ruled(ctx, caller.Tenant, entry)
	}
	if expected != nil && caller.Tenant == tool.DefaultTenant && waitFor(ctx, expected.arrived) {
		return c.Lookup(ctx, name)
	}
	return nil, tool.Errorf(tool.NotFound, "there is no tool named %q", name)
}

// Problems says which tools, prompts and resources were left out of the list of the context's caller, and why.
func (c *Catalog) Problems(ctx context.Context) []diag.Problem {
	v := c.viewForList(ctx)
	return slices.Concat(v.listing().problems, v.extraProblems())
}

// Reserved returns the names that tools from outside the registry have, for the tenant or any of its agents.
func (c *Catalog) Reserved(tenant string) map[string]bool {
	sources := slices.Clone(c.everyone.Load().all())
	for audience, x := range c.indexes.Range {
		if audience.(tool.Audience).Tenant == tenant {
			sources = append(sources, x.(*index).sources...)
		}
	}
	names := map[string]bool{}
	for _, source := range sources {
		if source.Kind != KindRegistry {
			for _, entry := range source.Tools {
				names[entry.Name] = true
			}
		}
	}
	return names
}

// load gives each [Source.Load] its turn.
func (c *Catalog) load(ctx context.Context, tenant string) error {
	for _, source := range c.everyone.Load().all() {
		if source.Load != nil && tenant != "" {
			if err := source.Load(ctx, tenant); err != nil {
				return err
			}
		}
	}
	return nil
}

// viewForList makes do with what was last loaded, if loading fails.
func (c *Catalog) viewForList(ctx context.Context) view {
	caller := tool.CallerFrom(ctx)
	if err := c.load(ctx, caller.Tenant); err != nil {
		slog.WarnContext(ctx, "the registry's tools may be missing from a list", "tenant", caller.Tenant, "error", err)
	}
	return c.view(caller)
}

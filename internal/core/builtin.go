package core

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/tool"
)

// builtIns are toolrack's own tools. They are on no shelf, since they exist only for callers that have a use for them.
type builtIns struct {
	entries func() []*Entry
	offered func(context.Context) (bool, error)
}

// SetBuiltIns serves tools to each caller for whom offered holds, and has them made when that is first so.
// Any other tool of the same name that the caller sees takes the place of one. Offered must be quick.
func (c *Core) SetBuiltIns(tools func() []tool.Tool, offered func(context.Context) (bool, error)) {
	var none *shelf
	c.builtIns.Store(&builtIns{sync.OnceValue(func() []*Entry { return none.entries(tools(), nil) }), offered})
}

// Notify tells a tenant's subscribers that the built-in tools may have come or gone.
func (c *Core) Notify(tenant string) {
	c.mu.Lock()
	listeners := c.listenersIn(tool.Audience{Tenant: tenant})
	c.mu.Unlock()
	for _, changed := range listeners {
		(*changed)()
	}
}

func (c *Core) offeredTo(ctx context.Context, s sight) ([]*Entry, error) {
	b := c.builtIns.Load()
	if b == nil {
		return nil, nil
	}
	if offered, err := b.offered(ctx); !offered || err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(b.entries()), func(entry *Entry) bool {
		return len(s.claims(nil, entry.Name)) > 0 || s.agent != nil && !s.agent.has(entry)
	}), nil
}

// builtIn gives nil when the caller has none of that name.
func (c *Core) builtIn(ctx context.Context, s sight, name string) (*Entry, error) {
	entries, err := c.offeredTo(ctx, s)
	if err != nil {
		return nil, tool.AsError(err)
	}
	if i := slices.IndexFunc(entries, func(entry *Entry) bool { return entry.Name == name }); i >= 0 {
		return entries[i], nil
	}
	return nil, nil
}

func (c *Core) withBuiltIns(ctx context.Context, s sight, entries []*Entry) []*Entry {
	offered, err := c.offeredTo(ctx, s)
	if err != nil {
		slog.WarnContext(ctx, "the built-in tools may be missing from a list", "tenant", s.caller.Tenant, "error", err)
	}
	for _, entry := range offered {
		at, _ := slices.BinarySearchFunc(entries, entry.Name, func(e *Entry, name string) int { return strings.Compare(e.Name, name) })
		entries = slices.Insert(slices.Clip(entries), at, entry)
	}
	return entries
}

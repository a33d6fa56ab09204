package core

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/tool"
)

// TenantRules reads the rules that a tenant's managers have set.
type TenantRules func(ctx context.Context, tenant string) (config.Tools, error)

// rules are laid over entries as they leave the catalog, so they hold whatever the source.
type rules struct {
	operator atomic.Pointer[config.Tools]
	read     atomic.Pointer[TenantRules]
	// books maps a tenant's name to its *rulebook, which is stored before it reads, so that no change is missed.
	books sync.Map
}

// A rulebook is all the rules that hold in one tenant.
type rulebook struct {
	once          sync.Once
	err           error
	operator, own config.Tools
	// ownsProject says that the tenant's uploads are the operator's to vouch for.
	ownsProject bool
	// applied maps a tool's name to its latest *application.
	applied sync.Map
}

type application struct{ from, to *Entry }

// SetRules has the operator's [tools.X] tables hold for the tools of every source and tenant.
func (c *Catalog) SetRules(tables config.Tools) {
	if old := c.rules.operator.Swap(&tables); old == nil || !reflect.DeepEqual(*old, tables) {
		c.rules.books.Clear()
	}
}

// ReadRulesWith has each tenant's own rules read when they are first needed, and again after [Catalog.RulesChanged].
func (c *Catalog) ReadRulesWith(read TenantRules) {
	c.rules.read.Store(&read)
	c.rules.books.Clear()
}

// RulesChanged says that a tenant's own rules have changed.
func (c *Catalog) RulesChanged(tenant string) {
	c.rules.books.Delete(tenant)
	c.Notify(tenant)
}

func (r *rules) book(ctx context.Context, tenant string) *rulebook {
	value, known := r.books.Load(tenant)
	if !known {
		value, _ = r.books.LoadOrStore(tenant, &rulebook{ownsProject: tenant == tool.DefaultTenant})
	}
	b := value.(*rulebook)
	b.once.Do(func() {
		if tables := r.operator.Load(); tables != nil {
			b.operator = *tables
		}
		if read := r.read.Load(); read != nil {
			if b.own, b.err = (*read)(context.WithoutCancel(ctx), tenant); b.err != nil {
				r.books.CompareAndDelete(tenant, b)
			}
		}
	})
	return b
}

// ruled returns an entry as it is called. No call goes ahead while the rules cannot be read.
func (c *Catalog) ruled(ctx context.Context, tenant string, entry *Entry) (*Entry, error) {
	b := c.rules.book(ctx, tenant)
	if b.err != nil {
		return nil, &tool.Error{Code: tool.Unavailable, Message: entry.Name + " has not run: the rules for it could not be read. Try again later", Cause: b.err}
	}
	return b.apply(entry), nil
}

// ruledList makes do with the operator's rules if the tenant's cannot be read.
func (c *Catalog) ruledList(ctx context.Context, tenant string, entries []*Entry) []*Entry {
	b := c.rules.book(ctx, tenant)
	if b.err != nil {
		slog.WarnContext(ctx, "a list may not say which tools need approval", "tenant", tenant, "error", b.err)
	}
	if b.empty() {
		return entries
	}
	entries = slices.Clone(entries)
	for i, entry := range entries {
		entries[i] = b.apply(entry)
	}
	return entries
}

// CoveredBy reports whether a rule for a name or pattern holds for the tool.
func (e *Entry) CoveredBy(key string) bool { return config.Covers(key, e.written) }

func (b *rulebook) empty() bool { return len(b.operator) == 0 && len(b.own) == 0 }

func (b *rulebook) apply(entry *Entry) *Entry {
	if b.empty() {
		return entry
	}
	if known, ok := b.applied.Load(entry.Name); ok && known.(*application).from == entry {
		return known.(*application).to
	}
	ruled := entry
	if tables := append(b.operator.Matching(entry.written), b.own.Matching(entry.written)...); len(tables) > 0 {
		ruled = b.under(*entry, tables)
	}
	b.applied.Store(entry.Name, &application{entry, ruled})
	return ruled
}

func (b *rulebook) under(e Entry, tables []config.Tool) *Entry {
	rule := config.Merge(tables)
	e.NeedsApproval, e.NeedsManager = e.NeedsApproval || rule.Approval, e.NeedsManager || rule.ByManager
	e.rates = slices.Clip(e.rates)
	for _, table := range tables {
		if rate := tool.Rate(table.Rate); rate.Calls > 0 && !slices.Contains(e.rates, rate) {
			e.rates = append(e.rates, rate)
		}
	}
	e.Rate = tool.Rate(config.Merge([]config.Tool{rule, {Rate: config.Rate(e.Rate)}}).Rate)
	if e.Kind != KindRegistry {
		return &e // The other sources were loaded with the rest of the operator's tables.
	}
	// These two loosen, and a tool of the same name in another tenant is not the one that the operator knows.
	if b.ownsProject {
		e.Idempotent, e.Annotations.ReadOnly = e.Idempotent || rule.Idempotent, e.Annotations.ReadOnly || rule.ReadOnly
	}
	if run, limits := e.Run, rule.Limits; limits != (config.Limits{}) {
		e.ResultLimit = int(limits.Stricter(config.Limits{Result: int64(e.ResultLimit)}).Result)
		e.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			return run(config.Impose(ctx, limits), call)
		}
	}
	return &e
}

// Package shed bounds the work that a server has in hand, so that no tenant can take all of it.
package shed

import "sync"

// greed is how many times what is still free a tenant may hold. Alone it gets four fifths, and whoever
// comes next finds room. It is the rule by which network switches share a buffer between ports.
const greed = 4

// A Budget is an amount that tenants take from and give back. It is safe for concurrent use.
type Budget struct {
	limit int64

	mu   sync.Mutex
	used int64
	held map[string]int64
}

// New returns a budget of limit units.
func New(limit int64) *Budget { return &Budget{limit: limit, held: map[string]int64{}} }

// Take reports whether the tenant may have n more, which it must then give back. It never waits.
func (b *Budget) Take(tenant string, n int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	held, free := b.held[tenant], b.limit-b.used-n
	if free < 0 || held > 0 && (held+n+greed-1)/greed > free {
		return false
	}
	b.held[tenant], b.used = held+n, b.used+n
	return true
}

// Insist is [Budget.Take] for what cannot be refused. It may pass the limit, and then nothing is taken until enough is given back.
func (b *Budget) Insist(tenant string, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held[tenant] += n
	b.used += n
}

// Give returns what the tenant has taken.
func (b *Budget) Give(tenant string, n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= n
	if held := b.held[tenant] - n; held > 0 {
		b.held[tenant] = held
	} else {
		delete(b.held, tenant)
	}
}

// Used is what all tenants hold together.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Limit is what the budget was made with.
func (b *Budget) Limit() int64 { return b.limit }

package core

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// listPatience is how long lists wait for expected tools. Clients soon give up, and some never ask for the list again.
const listPatience = 20 * time.Second

// An expectation stands for tools of the project that are still to come.
type expectation struct {
	arrived, overdue <-chan struct{}
	end              func()
}

// Expect says whether tools of the project are still to come. Until they have, a list waits a while for them, and
// a call to an unknown name waits for as long as it takes. Calls to the other tools go ahead.
func (c *Catalog) Expect(more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := c.expected.Load(); {
	case more && e == nil:
		arrived, arrive := context.WithCancel(context.Background())
		overdue, release := context.WithTimeout(arrived, listPatience)
		c.expected.Store(&expectation{arrived.Done(), overdue.Done(), func() { arrive(); release() }})
	case !more && e != nil:
		c.expected.Store(nil)
		e.end()
	}
}

// Expects says whether tools are still to come.
func (c *Catalog) Expects() bool { return c.expected.Load() != nil }

func (c *Catalog) awaitExpected(ctx context.Context) {
	if e := c.expected.Load(); e != nil && tool.CallerFrom(ctx).Tenant == tool.DefaultTenant {
		waitFor(ctx, e.overdue)
	}
}

func waitFor(ctx context.Context, event <-chan struct{}) (happened bool) {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}

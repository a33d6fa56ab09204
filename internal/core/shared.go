package core

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// Buckets are token buckets that every replica draws on.
type Buckets interface {
	// Take draws cost from a bucket that holds period and refills in real time, or says how long until it could.
	Take(ctx context.Context, name string, cost, period time.Duration) (wait time.Duration, err error)
	// GiveBack undoes a Take.
	GiveBack(ctx context.Context, name string, cost time.Duration) error
}

// ShareRates has tools' rates and tenants' calls a second counted in buckets. Call it before the first call.
func (c *Core) ShareRates(buckets Buckets) { c.rates.shared = buckets }

func uncounted(entry *Entry, cause error) *tool.Error {
	return &tool.Error{Code: tool.Unavailable, Message: entry.Name + " has not run: it could not be counted against its rate. Try again later", Cause: cause}
}

// drawsPerSecond is how many parts a tenant's calls a second are drawn in, so that few calls wait for the database.
const drawsPerSecond = 50

// An allowance is the calls that this process has drawn for a tenant, and not yet made.
type allowance struct {
	mu              sync.Mutex
	perSecond, left int64
	// Until resume, the last draw's refusal or failure stands.
	resume time.Time
	err    error
}

func (a *allowance) take(ctx context.Context, buckets Buckets, tenant string, perSecond int64) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.perSecond != perSecond {
		a.perSecond, a.left, a.resume = perSecond, 0, time.Time{}
	}
	if a.left == 0 {
		if time.Now().Before(a.resume) {
			return false, a.err
		}
		calls := max(perSecond/drawsPerSecond, 1)
		var wait time.Duration
		wait, a.err = buckets.Take(context.WithoutCancel(ctx), "tenant "+tenant, time.Second/time.Duration(perSecond/calls), time.Second)
		if a.err != nil {
			wait = 100 * time.Millisecond
		}
		if wait > 0 {
			a.resume = time.Now().Add(wait)
			return false, a.err
		}
		a.left = calls
	}
	a.left--
	return true, nil
}

// A SharedResult is something [Kept], with all that another replica needs to hand it out.
type SharedResult struct {
	ID, Owner, MediaType string
	Content              []byte
	IsText               bool
	PageBytes            int
	Expires              time.Time
}

// Results holds what is kept, for every replica. Both methods act for the context's tenant.
type Results interface {
	// Put stores a result, and drops the tenant's oldest beyond room bytes.
	Put(ctx context.Context, result SharedResult, size, room int) error
	Get(ctx context.Context, id, owner string) (result SharedResult, found bool, err error)
}

// ShareResults lets every Core with the same results read what c keeps. Call it before the first call.
func (c *Core) ShareResults(results Results) { c.keeper.shared = results }

// share fails quietly, since the call has succeeded and this process still has the result.
func (k *keeper) share(ctx context.Context, item *Kept) {
	result := SharedResult{item.id, item.owner, item.MediaType, []byte(item.Content), item.IsText, item.limit, item.expires}
	if err := k.shared.Put(ctx, result, len(item.Content)+keptOverhead, keptBytes); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "a cut result can be read from this replica only", "error", err)
	}
}

// fetch holds on to what it finds, since the next page is likely to be asked for.
func (k *keeper) fetch(ctx context.Context, id string) (*Kept, error) {
	r, found, err := k.shared.Get(ctx, id, identity(ctx))
	if !found {
		return nil, err
	}
	item := &Kept{MediaType: r.MediaType, Content: string(r.Content), IsText: r.IsText, id: id, owner: r.Owner, limit: r.PageBytes, expires: r.Expires}
	k.hold(ctx, item)
	return item, nil
}

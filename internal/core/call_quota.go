package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// A Quota bounds the calls of one tenant. InFlight is for this process, and PerSecond for all that share [Buckets]. Zero is no bound.
type Quota struct{ InFlight, PerSecond int64 }

// A usage is how much of its [Quota] a tenant has taken.
type usage struct {
	inFlight atomic.Int64
	drawn    allowance

	mu sync.Mutex
	// rested is when the tenant may again make a whole second's calls at once.
	rested time.Time
}

// enterQuota counts a call against its tenant's quota, and if paced against its calls a second. Unless it gives nil, the call must leave.
func (c *Core) enterQuota(ctx context.Context, entry *Entry, paced bool) (*usage, error) {
	caller := tool.CallerFrom(ctx)
	if c.options.Quota == nil || caller.Local {
		return nil, nil
	}
	quota, err := c.options.Quota(ctx, caller.Tenant)
	if err != nil || quota == (Quota{}) {
		return nil, err
	}
	value, known := c.usages.Load(caller.Tenant)
	if !known {
		value, _ = c.usages.LoadOrStore(caller.Tenant, &usage{})
	}
	u := value.(*usage)
	limit, unit := quota.InFlight, "calls in flight"
	if running := u.inFlight.Add(1); limit == 0 || running <= limit {
		limit, unit = quota.PerSecond, "calls a second"
		allowed := limit == 0 || !paced
		if !allowed && c.rates.shared != nil {
			allowed, err = u.drawn.take(ctx, c.rates.shared, caller.Tenant, limit)
		} else if !allowed {
			allowed = u.pace(time.Second / time.Duration(limit))
		}
		if allowed && entry.Nests() {
			// Its own calls are the ones in flight, and must not be kept out by it.
			u.inFlight.Add(-1)
			return nil, nil
		} else if allowed {
			return u, nil
		}
	}
	if u.inFlight.Add(-1); err != nil {
		return nil, uncounted(entry, err)
	}
	failure := tool.Errorf(tool.RateLimited, "%s has not run: the quota of %s is %d %s. Try again in a second", entry.Name, caller.Tenant, limit, unit)
	failure.RetryAfter = time.Second
	return nil, failure
}

func (u *usage) pace(cost time.Duration) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	debt := max(u.rested.Sub(now), 0) + cost
	if debt > time.Second {
		return false
	}
	u.rested = now.Add(debt)
	return true
}

func (c *activeCall) leaveQuota() {
	if c.usage != nil {
		c.usage.inFlight.Add(-1)
		c.usage = nil
	}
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

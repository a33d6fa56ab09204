package core

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// Oversight is what a database adds to every call.
type Oversight struct {
	// NewID names a call.
	NewID func() string
	// Ready fails when no outcome could be recorded, and the call is then not run. It must be quick.
	Ready func() error
	// Quota gives a tenant's. It runs before every call, so it must be quick.
	Quota func(ctx context.Context, tenant string) (Quota, error)
	// Record is handed every outcome before its caller is. The context may have ended.
	Record func(ctx context.Context, outcome Outcome) error
}

// A Quota bounds the calls of one tenant. InFlight is for this process; for PerSecond see [Core.ShareRates]. Zero is no bound.
type Quota struct{ InFlight, PerSecond int64 }

// An Outcome is a call that has ended, or was refused. Nothing in it is redacted for a log yet.
type Outcome struct {
	ID       string
	Entry    *Entry
	Duration time.Duration
	Hosts    []string
	// Input is as the caller sent it.
	Input, Result []byte
	// Failure is nil when the call succeeded.
	Failure *tool.Error
}

// Oversee puts all calls under o. It is called before the first of them.
func (c *Core) Oversee(o Oversight) { c.oversight = &o }

// unrecorded is the answer in place of one that the audit log does not hold.
func unrecorded(entry *Entry, ran bool, cause error) *tool.Error {
	message := entry.Name + " has not run, and the audit log cannot be written. Try again later"
	if ran {
		message = entry.Name + " had run, but the audit log cannot be written, so its outcome is withheld. Check its effects before you call it again"
	}
	// Only such an error is worded for callers.
	if worded, ok := errors.AsType[*tool.Error](cause); ok {
		message += " (" + worded.Message + ")"
	}
	return &tool.Error{Code: tool.Unavailable, Message: message, Cause: cause}
}

// A usage is how much of its [Quota] a tenant has taken.
type usage struct {
	inFlight atomic.Int64
	drawn    allowance

	mu sync.Mutex
	// rested is when the tenant may again make a whole second's calls at once.
	rested time.Time
}

// enter counts a call against its tenant's quota, and if paced against its calls a second. Unless it gives nil, the call must leave.
func (c *Core) enter(ctx context.Context, entry *Entry, paced bool) (*usage, error) {
	caller := tool.CallerFrom(ctx)
	if c.oversight == nil || caller.Local {
		return nil, nil
	}
	quota, err := c.oversight.Quota(ctx, caller.Tenant)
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
		if allowed {
			return u, nil
		}
	}
	if u.leave(); err != nil {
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

func (u *usage) leave() {
	if u != nil {
		u.inFlight.Add(-1)
	}
}

package core

import (
	"context"
	"sync"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// A rateKey leaves out the agent, so that a user gains nothing by calling through several.
type rateKey struct {
	tenant, user, tool string
	rate               tool.Rate
}

// rates is a token bucket for each tool and caller, kept as the time at which it will be full again.
type rates struct {
	mu   sync.Mutex
	full expiries[rateKey]
}

func rateKeyOf(ctx context.Context, entry *Entry) (_ rateKey, cost time.Duration) {
	caller := tool.CallerFrom(ctx)
	return rateKey{caller.Tenant, caller.User, entry.Name, entry.Rate}, entry.Rate.Period / time.Duration(entry.Rate.Calls)
}

// take counts one call, or says how long the caller must wait.
func (r *rates) take(ctx context.Context, entry *Entry) error {
	if entry.Rate.Calls <= 0 {
		return nil
	}
	key, cost := rateKeyOf(ctx, entry)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	debt := max(r.full.times[key].Sub(now), 0) + cost
	if wait := debt - entry.Rate.Period; wait > 0 {
		wait = (wait + time.Second - 1).Truncate(time.Second)
		failure := tool.Errorf(tool.RateLimited, "%s has not run: its rate is %d in %v. Try again in %v",
			entry.Name, entry.Rate.Calls, entry.Rate.Period, wait)
		failure.RetryAfter = wait
		return failure
	}
	if !r.full.set(key, now.Add(debt), now) {
		return tool.Errorf(tool.Unavailable, "%s has not run: too many callers are being counted. Try again later", entry.Name)
	}
	return nil
}

// giveBack undoes take, for a call that did not get as far as its tool.
func (r *rates) giveBack(ctx context.Context, entry *Entry) {
	if entry.Rate.Calls <= 0 {
		return
	}
	key, cost := rateKeyOf(ctx, entry)
	r.mu.Lock()
	defer r.mu.Unlock()
	if full, ok := r.full.times[key]; ok {
		r.full.times[key] = full.Add(-cost)
	}
}

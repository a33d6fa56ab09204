package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/tool"
)

// Buckets are token buckets that every replica draws on.
type Buckets interface {
	// Take draws cost from a bucket that holds period and refills in real time, or says how long until it could.
	Take(ctx context.Context, name string, cost, period time.Duration) (wait time.Duration, err error)
	// GiveBack undoes a Take.
	GiveBack(ctx context.Context, name string, cost time.Duration) error
}

// A rateKey leaves out the agent, so that a user gains nothing by calling through several.
type rateKey struct {
	tenant, user, tool string
	rate               tool.Rate
}

func (k rateKey) String() string {
	return fmt.Sprintf("tool %q %q %q %d %d", k.tenant, k.user, k.tool, k.rate.Calls, k.rate.Period)
}

// rates is a token bucket for each tool and caller, kept as the time at which it will be full again.
type rates struct {
	// shared, if set, takes the place of the rest.
	shared Buckets

	mu   sync.Mutex
	full expiries[rateKey]
}

func rateKeyOf(ctx context.Context, entry *Entry, rate tool.Rate) (_ rateKey, cost time.Duration) {
	caller := tool.CallerFrom(ctx)
	return rateKey{caller.Tenant, caller.User, entry.Name, rate}, rate.Period / time.Duration(rate.Calls)
}

// take counts one call against all of a tool's rates, or against none, and then says how long the caller must wait.
func (r *rates) take(ctx context.Context, entry *Entry) error {
	for i, rate := range entry.rates {
		if err := r.takeOne(ctx, entry, rate); err != nil {
			for _, taken := range entry.rates[:i] {
				r.giveBackOne(ctx, entry, taken)
			}
			return err
		}
	}
	return nil
}

func (r *rates) takeOne(ctx context.Context, entry *Entry, rate tool.Rate) error {
	key, cost := rateKeyOf(ctx, entry, rate)
	var wait time.Duration
	var err error
	if r.shared != nil {
		wait, err = r.shared.Take(ctx, key.String(), cost, rate.Period)
	} else {
		wait, err = r.takeHere(key, cost)
	}
	if err != nil {
		return uncounted(entry, err)
	}
	if wait <= 0 {
		return nil
	}
	wait = (wait + time.Second - 1).Truncate(time.Second)
	failure := tool.Errorf(tool.RateLimited, "%s has not run: its rate is %d %s. Try again in %s",
		entry.Name, rate.Calls, duration.Per(rate.Period), duration.Text(wait))
	failure.RetryAfter = wait
	return failure
}

func (r *rates) takeHere(key rateKey, cost time.Duration) (wait time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	debt := max(r.full.times[key.tenant][key].Sub(now), 0) + cost
	if wait = debt - key.rate.Period; wait <= 0 && !r.full.set(key.tenant, key, now.Add(debt), now) {
		return 0, errors.New("too many callers are being counted")
	}
	return wait, nil
}

// giveBack undoes take, for a call that did not get as far as its tool.
func (r *rates) giveBack(ctx context.Context, entry *Entry) {
	for _, rate := range entry.rates {
		r.giveBackOne(ctx, entry, rate)
	}
}

func (r *rates) giveBackOne(ctx context.Context, entry *Entry, rate tool.Rate) {
	key, cost := rateKeyOf(ctx, entry, rate)
	if r.shared != nil {
		r.shared.GiveBack(ctx, key.String(), cost) //nolint:errcheck // At worst the caller waits for one call more.
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if full, ok := r.full.times[key.tenant][key]; ok {
		r.full.times[key.tenant][key] = full.Add(-cost)
	}
}

func uncounted(entry *Entry, cause error) *tool.Error {
	return &tool.Error{Code: tool.Unavailable, Message: entry.Name + " has not run: it could not be counted against its rate. Try again later", Cause: cause}
}

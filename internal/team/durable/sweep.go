package durable

import (
	"context"
	"errors"
	"time"

	"github.com/toolrack/toolrack/internal/store"
)

const pruneInterval = time.Minute

// sweep sees to what no request does. With no unfinished call, a round only reads.
func (c *Calls) sweep() {
	var pruned time.Time
	failing := false
	for good := 0; pause(c.taking, beat); {
		ctx, cancel := context.WithTimeout(c.taking, 2*lease)
		err := c.dispatch(ctx)
		// After an outage every lease looks lapsed, so the living get time to renew theirs.
		if good++; err == nil && good > 3 {
			err = c.recoverLapsed(ctx)
		}
		if err == nil && time.Since(pruned) > min(pruneInterval, c.Retention) {
			pruned, err = time.Now(), c.prune(ctx)
		}
		cancel()
		if err != nil && !failing && c.taking.Err() == nil {
			c.Log.Warn("the queue of durable calls cannot be served, and will be tried again", "error", err)
		}
		if failing = err != nil; failing {
			good = 0
		}
	}
}

// dispatch serves the queues of the tenants that have calls waiting, and gives a new job to each call that has lost its own.
func (c *Calls) dispatch(ctx context.Context) error {
	tenants, err := store.All(ctx, c.DB, queries.Get("waiting_tenants"), store.Column[string])
	if err != nil {
		return err
	}
	busy, err := store.All(ctx, c.DB, queries.Get("busy_tenants"), store.Column[string])
	if err != nil {
		return err
	}
	c.queue.retire(ctx, busy)
	if len(tenants) == 0 {
		return nil
	}
	if _, err := c.queue.serve(tenants...); err != nil {
		return err
	}
	type orphan struct{ id, tenant string }
	var orphans []orphan
	if err := c.write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		orphans, err = store.All(ctx, tx, queries.Get("without_job"), func(o *orphan) []any { return []any{&o.id, &o.tenant} }, (4 * beat).Microseconds())
		return err
	}); err != nil {
		return err
	}
	for _, o := range orphans {
		c.enqueue(o.id, o.tenant)
	}
	return nil
}

// enqueue has no failure to report, since the call is stored and a later sweep finds it.
func (c *Calls) enqueue(id, tenant string) {
	ctx, cancel := context.WithTimeout(c.living, lease)
	defer cancel()
	job, err := c.queue.insert(ctx, id, tenant)
	if err == nil {
		_, err = c.DB.ExecUnsynced(ctx, queries.Get("set_job"), id, job)
	}
	if err != nil && c.taking.Err() == nil {
		c.Log.Warn("a durable call is stored, and will be queued later", "id", id, "error", err)
	}
}

func (c *Calls) recoverLapsed(ctx context.Context) error {
	lapsed, err := store.All(ctx, c.DB, queries.Get("lapsed"), func(r *row) []any { return []any{&r.ID, &r.State} }, lease.Microseconds())
	for _, r := range lapsed {
		if err != nil {
			break
		}
		if r.State == admitting {
			_, err = c.DB.ExecUnsynced(ctx, queries.Get("release"), r.ID)
		} else {
			err = c.takeOver(ctx, r.ID)
		}
	}
	return err
}

func (c *Calls) takeOver(ctx context.Context, id string) error {
	r, input, taken, err := c.take("seize", id, lease.Microseconds())
	// Each run has counted two attempts by now: its claim, and the seizure after it.
	switch runs := r.attempts / 2; {
	case !taken:
	case input == nil:
		c.abandon(r, input, Failed, restored(r))
	case r.admission.Idempotent && !r.unwanted && runs < mostRuns:
		_, err = c.DB.ExecUnsynced(ctx, queries.Get("requeue"), r.ID, r.attempts)
	default:
		c.abandon(r, input, Failed, interrupted(r))
	}
	return err
}

func (c *Calls) prune(ctx context.Context) error {
	for {
		removed, err := c.DB.ExecUnsynced(ctx, queries.Get("prune"), c.Retention.Microseconds())
		if removed == 0 {
			_, trimming := c.DB.ExecUnsynced(ctx, queries.Get("trim"), resultBytes)
			return errors.Join(err, trimming)
		}
	}
}

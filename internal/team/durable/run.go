package durable

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// mostProgress bounds the message that is written at each beat.
	mostProgress = 1000
	// lookupPatience is how long a call goes back to the queue while its tenant's tools cannot be read.
	lookupPatience = time.Hour
)

var errCancelled = errors.New("the call was cancelled")

// A holding is a lease that is being renewed.
type holding struct {
	progress atomic.Pointer[tool.Progress]
	release  func()
}

func (h *holding) report(progress tool.Progress) {
	progress.Message = progress.Message[:min(len(progress.Message), mostProgress)]
	if _, err := store.JSON(progress).Value(); err == nil { // JSON has no NaN.
		h.progress.Store(&progress)
	}
}

// hold renews a call's lease until it is released. The context ends when the call is cancelled, or is no longer this process's.
func (c *Calls) hold(parent context.Context, r row) (context.Context, *holding) {
	ctx, cancel := context.WithCancelCause(parent)
	renewing, stop := context.WithCancel(c.living)
	h, stopped := &holding{}, make(chan struct{})
	c.mu.Lock()
	c.cancels[r.ID] = cancel
	c.mu.Unlock()
	go func() {
		defer close(stopped)
		defer cancel(core.ErrHandedOver)
		for pause(renewing, beat) {
			var unwanted, ours bool
			err := c.write(renewing, func(ctx context.Context, tx *store.Tx) (err error) {
				unwanted, ours, err = store.One(ctx, tx, queries.Get("renew", "unwanted"), store.Column[bool], r.ID, r.attempts, store.JSON(h.progress.Load()))
				return err
			})
			if err == nil && !ours {
				return
			} else if unwanted {
				cancel(errCancelled)
			}
		}
	}()
	h.release = func() {
		stop()
		<-stopped
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.cancels, r.ID)
	}
	return ctx, h
}

// write is for what a power cut may undo. It gives up on a database that hangs.
func (c *Calls) write(ctx context.Context, do func(context.Context, *store.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	return c.DB.WriteUnsynced(ctx, func(tx *store.Tx) error { return do(ctx, tx) })
}

// take makes a call this process's, if the query finds it free. Its input is nil after a restore.
// The write is synced, since a start that a power cut undid would run the call twice.
func (c *Calls) take(query string, args ...any) (r row, input []byte, taken bool, err error) {
	ctx := c.living
	err = c.DB.Write(ctx, func(tx *store.Tx) error {
		if r, taken, err = readRow(ctx, tx, queries.Get(query, "columns", "unwanted"), args...); taken && err == nil {
			input, _, err = store.One(ctx, tx, queries.Get("input"), store.Column[[]byte], r.ID)
		}
		return err
	})
	return r, input, taken && err == nil, err
}

// claim runs a queued call to its end, unless another has taken it.
func (c *Calls) claim(id string) error {
	if !c.join() {
		return nil
	}
	defer c.running.Done()
	r, input, taken, err := c.take("claim", id)
	if !taken {
		return err
	}
	entry, err := c.Core.Lookup(r.context(), r.Tool)
	switch rerun := r.attempts > 1; {
	case input == nil:
		c.abandon(r, input, Failed, restored(r))
	case rerun && (r.unwanted || err == nil && !entry.Idempotent):
		c.abandon(r, input, Failed, interrupted(r))
	case r.unwanted:
		c.abandon(r, input, Cancelled, tool.Errorf(tool.Unavailable, "%s was cancelled before it started", r.Tool))
	case err != nil && tool.AsError(err).Code == tool.Unavailable && time.Since(r.Created) < lookupPatience:
		c.insist(r, func() error {
			_, err := c.DB.ExecUnsynced(context.Background(), queries.Get("unclaim"), r.ID, r.attempts)
			return err
		})
	case err != nil:
		c.abandon(r, input, Failed, tool.AsError(err))
	default:
		c.run(r, input)
	}
	return nil
}

func (r row) context() context.Context { return tool.WithCaller(context.Background(), r.Caller) }

func restored(r row) *tool.Error {
	return tool.Errorf(tool.Unavailable, "%s was unfinished when the backup was made that this database comes from, and may have run since. "+
		"Check its effects before you call it again", r.Tool)
}

func interrupted(r row) *tool.Error {
	return tool.Errorf(tool.Unavailable, "%s had started when its server stopped, and was not run again. Check its effects before you call it again", r.Tool)
}

// run returns the call as it has stored it, or one that has not ended if another process is to end it.
func (c *Calls) run(r row, input []byte) Call {
	revoked := func(ctx context.Context) bool {
		_, found, _ := store.One(ctx, c.DB, queries.Get("revoked"), store.Column[string], r.ID)
		return found
	}
	ctx, held := c.hold(sandbox.WithRevocation(r.context(), revoked), r)
	result, err := c.Core.Execute(ctx, r.admission, input, held.report, func(write func() error) { c.insist(r, write) })
	defer held.release()
	r.Progress = held.progress.Load()
	switch cause := context.Cause(ctx); {
	case err == nil:
		return c.finish(r, Succeeded, Outcome{Result: result})
	case errors.Is(cause, core.ErrHandedOver):
		letGo := func(ctx context.Context, tx *store.Tx) error {
			_, err := tx.Exec(ctx, queries.Get("let_go"), r.ID, r.attempts)
			return err
		}
		c.write(context.Background(), letGo) //nolint:errcheck // The lease will lapse.
		return r.Call
	case errors.Is(cause, errCancelled):
		return c.finish(r, Cancelled, Outcome{Failure: tool.AsError(err)})
	}
	return c.finish(r, Failed, Outcome{Failure: tool.AsError(err)})
}

// abandon ends a call that will not reach its tool, or not again.
func (c *Calls) abandon(r row, input []byte, state State, failure *tool.Error) {
	if c.insist(r, func() error { return c.Core.Abandon(r.context(), r.admission, input, failure) }) {
		c.finish(r, state, Outcome{Failure: failure})
	}
}

func (c *Calls) finish(r row, state State, outcome Outcome) Call {
	if f := outcome.Failure; f != nil {
		outcome.Failure = &tool.Error{Code: f.Code, Message: f.Message, CallID: r.ID, Approval: f.Approval, URL: f.URL, RetryAfter: f.RetryAfter, Notices: f.Notices}
	}
	// A repeat is to get the very bytes that the first request got.
	encoded, err := jsonvalue.Encode(outcome, "")
	encoded = bytes.TrimSpace(encoded)
	if err != nil {
		return c.finish(r, Failed, Outcome{Failure: tool.Errorf(tool.ToolError, "%s has run, but its result cannot be stored: %v", r.Tool, err)})
	}
	// A call that asks for approval or a credential has not run, and is to be sent again under the same key.
	freesKey := outcome.Failure != nil && (outcome.Failure.Approval != nil || outcome.Failure.Code == tool.ConnectionRequired)
	var changed int64
	stored := c.insist(r, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 2*lease)
		defer cancel()
		return c.DB.Write(ctx, func(tx *store.Tx) (err error) {
			changed, err = tx.Exec(ctx, queries.Get("finish"), r.ID, r.attempts, state, encoded, len(encoded), store.JSON(r.Progress), freesKey)
			if changed > 0 {
				_, err = tx.Exec(ctx, queries.Get("drop_input"), r.ID)
			}
			return err
		})
	})
	if stored && changed > 0 {
		r.State, r.Outcome = state, outcome
	}
	return r.Call
}

// insist tries a write until it works or this process gives up, so that an outcome outlasts a database's restart.
func (c *Calls) insist(r row, write func() error) bool {
	for first := true; ; first = false {
		err := write()
		if err == nil {
			return true
		}
		if first {
			c.Log.Warn("the end of a durable call could not be stored, and will be tried again", "id", r.ID, "error", err)
		}
		if !pause(c.living, beat) {
			return false
		}
	}
}

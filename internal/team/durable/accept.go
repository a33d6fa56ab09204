package durable

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// repeatWait is how long a repeat waits for the first call, which is within what load balancers commonly allow.
const repeatWait = 25 * time.Second

// A Request asks for a durable call. The caller is in the context.
type Request struct {
	core.Request
	// Key, unless empty, makes the caller's later requests with the same one repeats of this.
	Key string
	// Async returns the call once it is stored, rather than once it has ended.
	Async bool
}

type tokenKey struct{}

// WithToken names the stored token that a request came with. To revoke it cancels the request's durable call.
func WithToken(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, tokenKey{}, id)
}

// Do makes a call, or finds the one that the request repeats. After an error of the request's own, such as wrong
// input, nothing has run and the key is still free. Once a call is stored, it goes on though ctx ends.
func (c *Calls) Do(ctx context.Context, req Request) (call Call, repeated bool, err error) {
	c.Start()
	caller, input := tool.CallerFrom(ctx), bytes.TrimSpace(req.Input)
	if len(input) == 0 || string(input) == "null" {
		input = []byte("{}")
	}
	req.Input = input
	fresh := row{Call: Call{Tool: req.Tool, Caller: caller}, request: cache.Digest(req.Tool, string(core.Canonical(input)))}
	if req.Key == "" {
		call, err = c.accept(ctx, fresh, "", req)
		return call, false, err
	}
	key := cache.Digest(fmt.Sprintf("%q %q %q %q", caller.Tenant, caller.User, caller.Agent, req.Key))
	for wait, deadline := 10*time.Millisecond, time.Now().Add(repeatWait); ; wait = min(2*wait, beat/2) {
		first, found, err := readRow(ctx, c.DB, queries.Get("select", "columns", "unwanted", "by_key"), key)
		switch {
		case err != nil:
			return Call{}, false, err
		case !found:
			if call, err = c.accept(ctx, fresh, key, req); !store.IsUnique(err) {
				return call, false, err
			}
		case first.request != fresh.request:
			return Call{}, false, tool.Errorf(tool.InvalidInput, "this Idempotency-Key was used for another tool or input. Send a new key with each new call")
		case first.State.Ended() || req.Async && first.State != admitting:
			return first.Call, true, nil
		}
		if time.Now().After(deadline) || !pause(ctx, wait) {
			return Call{}, false, inFlight(first.ID)
		}
	}
}

func inFlight(id string) *tool.Error {
	return &tool.Error{
		Code: tool.Conflict, CallID: id, RetryAfter: time.Second,
		Message: "the call with this Idempotency-Key is still in flight. Repeat the request later for its outcome",
	}
}

// accept reserves the call's row before it is admitted, so that a repeat or a full backlog costs no approval.
func (c *Calls) accept(ctx context.Context, r row, key string, req Request) (Call, error) {
	if _, err := c.Core.Lookup(ctx, req.Tool); err != nil {
		return Call{}, err
	}
	if !c.join() {
		return Call{}, overloaded("%s has not run: the server is shutting down. Try again", req.Tool)
	}
	defer c.running.Done()
	r.ID = audit.NewID()
	if err := c.reserve(ctx, r, key, len(req.Input)); err != nil {
		return Call{}, err
	}
	if err := c.admit(ctx, &r, req); err != nil {
		c.DB.ExecUnsynced(c.living, queries.Get("release"), r.ID) //nolint:errcheck // Its lease will lapse.
		return Call{}, err
	}
	if req.Async {
		c.enqueue(r.ID, r.Caller.Tenant)
		return r.Call, nil
	}
	ended := make(chan Call, 1)
	c.running.Go(func() { ended <- c.run(r, req.Input) })
	select {
	case call := <-ended:
		if call.State.Ended() {
			return call, nil
		}
	case <-ctx.Done():
	}
	return Call{}, inFlight(r.ID)
}

func overloaded(format string, args ...any) *tool.Error {
	failure := tool.Errorf(tool.Unavailable, format, args...)
	failure.RetryAfter = time.Second
	return failure
}

func (c *Calls) reserve(ctx context.Context, r row, key string, size int) error {
	tenant := r.Caller.Tenant
	token, _ := ctx.Value(tokenKey{}).(string)
	return c.DB.WriteUnsynced(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "backlog "+tenant); err != nil {
			return err
		}
		type backlog struct{ calls, bytes int }
		held, _, err := store.One(ctx, tx, queries.Get("backlog"), func(b *backlog) []any { return []any{&b.calls, &b.bytes} }, tenant)
		if err != nil {
			return err
		}
		// The insert comes first, so that a repeat is told apart even when there is no room.
		caller := storedCaller{r.Caller, r.Caller.Role, r.Caller.Local, r.Caller.Person}
		_, err = tx.Exec(ctx, queries.Get("reserve"), r.ID, tenant, store.JSON(caller), token, r.Tool, key, r.request, size)
		if err == nil && (held.calls >= c.Backlog || held.bytes+size > backlogBytes) {
			return overloaded("%s has not run: the queue of %s is full, with %d unfinished calls and %d MB of input. Try again later",
				r.Tool, tenant, held.calls, held.bytes>>20)
		}
		return err
	})
}

// admit checks a reserved call, and stores it as queued or as running here.
func (c *Calls) admit(ctx context.Context, r *row, req Request) (err error) {
	checking, held := c.hold(ctx, *r)
	r.admission, err = c.Core.Admit(checking, r.ID, req.Request)
	if held.release(); err != nil {
		return err
	}
	if r.State = Queued; !req.Async {
		r.State, r.attempts = Running, 1
	}
	// A commit that a departing client cut short might still take effect, unknown to this process.
	ctx = c.living
	return c.DB.Write(ctx, func(tx *store.Tx) error {
		if changed, err := tx.Exec(ctx, queries.Get("accept"), r.ID, store.JSON(r.admission), r.State, r.attempts); err != nil {
			return err
		} else if changed == 0 {
			return overloaded("%s has not run: the database was out of reach for too long. Try again", r.Tool)
		}
		_, err := tx.Exec(ctx, queries.Get("put_input"), r.ID, []byte(req.Input))
		return err
	})
}

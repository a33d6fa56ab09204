package durable

import (
	"context"
	"encoding/json"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// A State is how far a call has come.
type State string

// The states of a call. The last three are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"

	// admitting holds a key and a place in the backlog while the call is checked. No caller sees it.
	admitting State = "admitting"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// A Call is a durable call as it stands.
type Call struct {
	ID, Tool string
	Caller   tool.Caller
	Created  time.Time
	State    State
	Progress *tool.Progress
	Outcome
}

// An Outcome is how a call ended. It is empty until then.
type Outcome struct {
	Result  tool.Result
	Failure *tool.Error
	// Removed says that the outcome has made room for the tenant's newer ones.
	Removed bool `json:"-"`
}

// storedCaller has the members that a [tool.Caller] leaves out of its JSON.
type storedCaller struct {
	tool.Caller
	Role   tool.Role `json:"role"`
	Local  bool      `json:"local"`
	Person string    `json:"person,omitempty"`
}

type row struct {
	Call
	caller    storedCaller
	request   string
	admission core.Admission
	attempts  int64
	outcome   []byte
	// unwanted says that the call was cancelled, or its token revoked.
	unwanted bool
}

func (r *row) fields() []any {
	return []any{
		&r.ID, store.JSON(&r.caller), &r.Tool, &r.request, &r.State, store.JSON(&r.admission), &r.attempts,
		store.JSON(&r.Progress), store.Time(&r.Created), &r.outcome, &r.unwanted,
	}
}

func readRow(ctx context.Context, from store.Reader, query store.Query, args ...any) (row, bool, error) {
	r, found, err := store.One(ctx, from, query, (*row).fields, args...)
	r.Caller = r.caller.Caller
	r.Caller.Role, r.Caller.Local, r.Caller.Person = r.caller.Role, r.caller.Local, r.caller.Person
	if r.Removed = r.State.Ended() && len(r.outcome) == 0; len(r.outcome) > 0 {
		err = json.Unmarshal(r.outcome, &r.Outcome)
	}
	return r, found, err
}

// Get returns a call to those who may read it in the audit log. To others it is not found.
func (c *Calls) Get(ctx context.Context, id string) (Call, error) {
	reader := tool.CallerFrom(ctx)
	r, found, err := readRow(ctx, c.DB, queries.Get("select", "columns", "unwanted", "by_id"), id, reader.Tenant)
	if err != nil {
		return Call{}, err
	}
	if !found || !audit.MayRead(reader, r.Caller) {
		return Call{}, tool.Errorf(tool.NotFound, "there is no durable call %.80q", id)
	}
	return r.Call, nil
}

// Cancel stops a call, wherever it runs, and returns it as it then stands. One that has ended stays as it is.
func (c *Calls) Cancel(ctx context.Context, id string) (Call, error) {
	call, err := c.Get(ctx, id)
	if err != nil || call.State.Ended() {
		return call, err
	}
	if err := c.DB.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.Exec(ctx, queries.Get("cancel"), id)
		return err
	}); err != nil {
		return Call{}, err
	}
	c.mu.Lock()
	if cancel, here := c.cancels[id]; here {
		cancel(errCancelled)
	}
	c.mu.Unlock()
	// A call that waits ends as soon as it is claimed, so it need not wait for its turn.
	if err := c.claim(id); err != nil {
		return Call{}, err
	}
	for deadline := time.Now().Add(3 * beat); ; {
		if call, err = c.Get(ctx, id); err != nil || call.State.Ended() || time.Now().After(deadline) || !pause(ctx, beat/20) {
			return call, err
		}
	}
}

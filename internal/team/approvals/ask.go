package approvals

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// MostWaiting bounds the requests of one person that wait, and mostEnded those that are kept afterwards.
	MostWaiting, mostEnded = 20, 100
	// MostInputBytes is far more than a person reads.
	MostInputBytes = 256 << 10

	mostDescription = 1000
)

// Ask implements [core.Inbox].
func (in *Inbox) Ask(ctx context.Context, q core.Question) (decidedBy string, err error) {
	caller := tool.CallerFrom(ctx)
	if !q.ForManager && core.BaseFrom(ctx) == "" {
		return "", core.ErrNoConsole
	}
	if len(q.Input) > MostInputBytes {
		return "", tool.Errorf(tool.InvalidInput, "%s has not run: a person must read its input to approve it, so that may have at most %d KB", q.Tool, MostInputBytes>>10)
	}
	r, filed, err := in.join(ctx, q)
	if _, worded := errors.AsType[*tool.Error](err); err != nil && !worded {
		err = &tool.Error{Code: tool.Unavailable, Message: q.Tool + " has not run: its request for approval could not be stored. Try again later", Cause: err}
	}
	switch {
	case err != nil:
		return "", err
	case r.State == Approved:
		return r.DecidedBy, nil
	case r.State == Denied:
		return r.DecidedBy, r.denial()
	case filed && r.ForManager:
		in.announce(caller.Tenant, r)
	}
	return "", in.pending(ctx, r)
}

// join returns the open request for a question, as it stood, and closes it if it is decided. If there is none, it files one.
func (in *Inbox) join(ctx context.Context, q core.Question) (r Request, filed bool, err error) {
	caller := tool.CallerFrom(ctx)
	owner, subject := ownerOf(caller), cache.Digest(q.Subject, strconv.FormatBool(q.ForManager), fmt.Sprintf("%q", caller.IssuedBy))
	open := func(from store.Reader) (Request, bool, error) {
		return store.One(ctx, from, queries.Get("select", "without_input", "open_for_subject"), (*Request).fields, owner, subject, time.Now())
	}
	// A client that repeats its call until it is approved costs no write.
	if r, found, err := open(in.db); err != nil || found && r.State == Waiting {
		return r, false, err
	}
	err = in.db.Write(ctx, func(tx *store.Tx) (err error) {
		if err := lock(ctx, tx, owner); err != nil {
			return err
		}
		var found bool
		if r, found, err = open(tx); err != nil || found && r.State == Waiting {
			return err
		}
		if filed = !found; filed {
			r, err = file(ctx, tx, q, owner, subject)
			return err
		}
		closed := r.State
		if closed == Approved {
			if q.Unready != nil {
				return q.Unready
			}
			closed = Used
		}
		_, err = tx.Exec(ctx, queries.Get("close"), r.ID, closed, q.CallID)
		return err
	})
	return r, filed, err
}

// lock orders all changes to one person's requests.
func lock(ctx context.Context, tx *store.Tx, owner string) error {
	return tx.Lock(ctx, "approvals "+owner)
}

func file(ctx context.Context, tx *store.Tx, q core.Question, owner, subject string) (Request, error) {
	caller, now := tool.CallerFrom(ctx), time.Now().UTC()
	r := Request{ID: rand.Text(), Tool: q.Tool, User: caller.User, Agent: caller.Agent, ForManager: q.ForManager, State: Waiting, Created: now}
	r.Expires = now.Add(r.lifetime())
	if waiting, _, err := store.One(ctx, tx, queries.Get("count_waiting"), store.Column[int], owner, now); err != nil {
		return r, err
	} else if waiting >= MostWaiting {
		full := tool.Errorf(tool.RateLimited, "%s has not run: %s has %d requests that wait for approval, which is the most. "+
			"Withdraw some under Approvals in the console, or wait until they are decided", q.Tool, caller.User, waiting)
		full.RetryAfter = time.Minute
		return r, full
	}
	if _, err := tx.Exec(ctx, queries.Get("trim"), owner, now, mostEnded); err != nil {
		return r, err
	}
	_, err := tx.Exec(ctx, queries.Get("insert"), r.ID, caller.Tenant, owner, subject, r.ForManager, r.Tool, r.User, r.Agent, store.JSON(caller.IssuedBy),
		r.Created, r.Expires, truncate.Runes(q.Description, mostDescription, "…"), q.Input)
	return r, err
}

// pending is the failure of a call whose request waits.
func (in *Inbox) pending(ctx context.Context, r Request) *tool.Error {
	link := cmp.Or(core.BaseFrom(ctx), in.options.PublicURL) + r.Page()
	failure := tool.Errorf(tool.ApprovalRequired, "%s needs a person's approval, and has not run. Ask them to open %s and approve it there, "+
		"and then make the same call again", r.Tool, link)
	if r.ForManager {
		failure = tool.Errorf(tool.ApprovalRequired, "%s needs a manager's approval, and has not run. The request waits at %s until %s. "+
			"Once it is approved, make the same call again", r.Tool, link, r.Expires.Format("2 Jan 15:04 MST"))
	}
	failure.URL = link
	failure.Settled = func(ctx context.Context) bool {
		// After any other end, to call again would only file a new request.
		state, _, _ := store.One(ctx, in.db, queries.Get("state"), store.Column[State], r.ID)
		return state == Approved || state == Denied
	}
	return failure
}

// denial is the failure of the call that is told of a no.
func (r Request) denial() *tool.Error {
	if !r.ForManager {
		return core.Declined(r.Tool)
	}
	reason := ""
	if r.Reason != "" {
		reason = fmt.Sprintf(" Their reason is %q.", r.Reason)
	}
	return tool.Errorf(tool.Denied, "%s denied this call of %s, so it has not run.%s Do not call it again unless the person asks", r.DecidedBy, r.Tool, reason)
}

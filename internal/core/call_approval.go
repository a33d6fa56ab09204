package core

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/tool"
)

// ApprovalLifetime is how long a person has to answer.
const ApprovalLifetime = 10 * time.Minute

// An ApprovalRecord remembers which approvals have been used.
type ApprovalRecord interface {
	// Use marks an approval as used, until it expires, and reports whether this is its first use.
	Use(ctx context.Context, id string, expires time.Time) (first bool, err error)
}

// approvals are signed tokens, so nothing is stored for one until it is used.
type approvals struct {
	key    []byte
	record ApprovalRecord
}

// claims are what a token says, before its signature.
type claims struct {
	ID      [16]byte
	Expires int64
	Subject [sha256.Size]byte
}

func (a *approvals) sign(payload []byte) []byte {
	mac := hmac.New(sha256.New, a.key)
	mac.Write(payload)
	return mac.Sum(nil)
}

// read reports false for a token that was not made with this key.
func (a *approvals) read(token string) (c claims, genuine bool) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil {
		return c, false
	}
	n, err := binary.Decode(raw, binary.BigEndian, &c)
	return c, err == nil && hmac.Equal(raw[n:], a.sign(raw[:n]))
}

// identity tells callers apart, wherever something is for one of them alone.
func identity(ctx context.Context) string {
	caller := tool.CallerFrom(ctx)
	return fmt.Sprintf("%q %q %q %q %q %q", caller.Tenant, caller.User, caller.Person, caller.Role, caller.Agent, slices.Sorted(slices.Values(caller.Namespaces)))
}

// subject is the digest of all that an approval is for. The order of members and the spaces
// in the input do not count, since clients write it afresh. Numbers stay as they were written.
func subject(ctx context.Context, entry *Entry, input []byte) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%s %q %q %q %q %s",
		identity(ctx), entry.Name, entry.Version, entry.Description, entry.FullSchema, Canonical(input)))
}

// Canonical gives an input with its members in order and no spaces, and what is not JSON as it is.
func Canonical(input []byte) []byte {
	canonical := jsontext.Value(input).Clone()
	if canonical.Format(jsontext.ReorderRawObjects(true)) != nil {
		return input
	}
	return canonical
}

// ask returns the failure of a call that waits for approval. flaw says why the token that came with it, if any, did not do.
func (a *approvals) ask(ctx context.Context, entry *Entry, input []byte, flaw string) *tool.Error {
	c := claims{Expires: time.Now().Add(ApprovalLifetime).Unix(), Subject: subject(ctx, entry, input)}
	rand.Read(c.ID[:])
	payload, _ := binary.Append(nil, binary.BigEndian, c) // it has a fixed size
	failure := tool.Errorf(tool.ApprovalRequired, "%s needs a person's approval, and has not run", entry.Name)
	if flaw != "" {
		failure.Message += ". The approval that was sent " + flaw
	}
	failure.Approval = &tool.Approval{
		Question: fmt.Sprintf("Run %s with %s?", entry.Name, jsonvalue.Legible(input)),
		Token:    base64.RawURLEncoding.EncodeToString(append(payload, a.sign(payload)...)),
	}
	return failure
}

// redeem uses up a token for a call, or says what its flaw is.
func (a *approvals) redeem(ctx context.Context, token string, entry *Entry, input []byte) (flaw string, err error) {
	c, genuine := a.read(token)
	switch {
	case !genuine:
		return "was not issued by this server", nil
	case time.Now().Unix() >= c.Expires:
		return "has expired", nil
	case c.Subject != subject(ctx, entry, input):
		return "is for another caller, input or tool, or the tool has changed since", nil
	}
	first, err := a.use(ctx, c)
	if err != nil || first {
		return "", err
	}
	return "has been used or declined", nil
}

func (a *approvals) use(ctx context.Context, c claims) (first bool, err error) {
	first, err = a.record.Use(ctx, fmt.Sprintf("%x", c.ID), time.Unix(c.Expires, 0))
	if err != nil {
		return false, &tool.Error{Code: tool.Unavailable, Message: "the approval could not be recorded, so nothing has run. Try again later", Cause: err}
	}
	return first, nil
}

// Issued reports whether token is an approval of this server's, unaltered. It may still be used up, or for another call.
func (c *Core) Issued(token string) bool {
	_, genuine := c.approvals.read(token)
	return genuine
}

// Decline takes a person's no: it voids the token, logs who said so, and returns the failure that the call of the named tool ends with.
func (c *Core) Decline(ctx context.Context, name, token string) *tool.Error {
	failure := Declined(name)
	claims, genuine := c.approvals.read(token)
	if !genuine {
		return failure
	}
	first, err := c.approvals.use(ctx, claims)
	if err != nil {
		return tool.AsError(err)
	}
	if entry, err := c.Lookup(ctx, name); err == nil && first && c.options.Audit != nil {
		outcome := Outcome{ID: c.newID(), Entry: entry, Failure: failure, DeniedBy: tool.CallerFrom(ctx).User}
		if err := c.options.Audit.Record(ctx, outcome); err != nil {
			slog.ErrorContext(ctx, "a declined call could not be written to the audit log", "tool", name, "error", err)
		}
	}
	return failure
}

// Declined is the failure of a call that a person said no to.
func Declined(name string) *tool.Error {
	return tool.Errorf(tool.ApprovalRequired, "the person declined to approve %s, so it has not run. Do not call it again unless they ask", name)
}

// A localRecord is the [ApprovalRecord] of a single process.
type localRecord struct {
	mu   sync.Mutex
	used expiries[string]
}

func (r *localRecord) Use(ctx context.Context, id string, expires time.Time) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tenant, now := tool.CallerFrom(ctx).Tenant, time.Now()
	// One that has expired since it was checked may have been forgotten already.
	if _, used := r.used.times[tenant][id]; used || !now.Before(expires) {
		return false, nil
	}
	if !r.used.set(tenant, id, expires, now) {
		return false, errors.New("too many approvals were used in a short time")
	}
	return true, nil
}

// An Asker puts a question to the caller's person, and waits. An error means that there is no answer.
type Asker func(ctx context.Context, approval *tool.Approval) (agreed bool, err error)

type askerKey struct{}

// WithAsker returns a context in which the calls that a mode's tool makes can be approved while it runs.
func WithAsker(ctx context.Context, ask Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, ask)
}

// CallAsking is [Core.Call] for a call that a mode's tool makes. If that needs approval and the context has an [Asker],
// wait is handed the asking, to run when it will. The error never holds an approval.
func (c *Core) CallAsking(ctx context.Context, req Request, wait func(asking func(context.Context))) (tool.Result, error) {
	result, err := c.Call(ctx, req)
	if err == nil {
		return result, nil
	}
	ask, _ := ctx.Value(askerKey{}).(Asker)
	if approval := tool.AsError(err).Approval; approval != nil && ask != nil {
		agreed, unanswered := false, ErrNotAsked
		wait(func(ctx context.Context) { agreed, unanswered = ask(ctx, approval) })
		switch {
		case unanswered != nil || ctx.Err() != nil:
		case !agreed:
			return result, c.Decline(ctx, req.Tool, approval.Token)
		default:
			req.Approval = approval.Token
			if result, err = c.Call(ctx, req); err == nil {
				return result, nil
			}
		}
	}
	failure := *tool.AsError(err)
	if failure.Approval != nil {
		failure.Approval, failure.Cause = nil, ErrNotAsked
	}
	return result, &failure
}

// ErrNotAsked is the cause of a failure of [Core.CallAsking] that a person could have lifted.
var ErrNotAsked = errors.New("nobody was there to ask")

package core

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// ErrHandedOver is the cause of a context's end when another process will record how its call ends.
var ErrHandedOver = errors.New("the call was handed over")

// A stage is the part of a call's way that one [Core.Call] covers.
type stage int

const (
	whole stage = iota
	// admitting stops short of the tool.
	admitting
	// admitted starts where that stopped.
	admitted
)

// An Admission is a call that has passed every check, and has been counted. It can be stored, and run by any process.
type Admission struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Approved is the digest of what a person agreed to, if one did.
	Approved   string      `json:"approved,omitempty"`
	Idempotent bool        `json:"idempotent,omitempty"`
	Origin     tool.Origin `json:"origin"`

	insist func(write func() error)
}

// Admit is the first half of [Core.Call], under an id from [Oversight.NewID]. It refuses and records what that would
// refuse, uses up the approval and counts against the rates, but does not run the tool.
func (c *Core) Admit(ctx context.Context, id string, req Request) (Admission, error) {
	req.stage, req.admission = admitting, &Admission{ID: id}
	_, err := c.Call(ctx, req)
	return *req.admission, err
}

// Run is the second half, for the same caller and input. An approval holds only if the tool has not changed meanwhile.
// insist is handed the write to the audit log, and may repeat it: the call has been acknowledged, so its outcome is worth waiting for.
func (c *Core) Run(ctx context.Context, a Admission, input json.RawMessage, progress func(tool.Progress), insist func(write func() error)) (tool.Result, error) {
	a.insist = insist
	return c.Call(ctx, Request{Tool: a.Tool, Input: input, Progress: progress, stage: admitted, admission: &a})
}

// Abandon records the failure of an admitted call that no [Core.Run] has recorded.
func (c *Core) Abandon(ctx context.Context, a Admission, input []byte, failure *tool.Error) error {
	entry := &Entry{Tool: tool.Tool{Name: a.Tool, Origin: a.Origin}}
	return c.oversight.Record(ctx, Outcome{ID: a.ID, Entry: entry, Input: input, Failure: failure})
}

func (c *Core) record(ctx context.Context, call *pendingCall, outcome Outcome) error {
	if call.stage == admitted {
		return c.recordAdmitted(ctx, call.admission, outcome)
	}
	return c.oversight.Record(ctx, outcome)
}

func (c *Core) recordAdmitted(ctx context.Context, a *Admission, outcome Outcome) (err error) {
	a.insist(func() error {
		err = c.oversight.Record(ctx, outcome)
		return err
	})
	return err
}

// endsElsewhere reports whether err is not the call's last word, and so is not for the audit log.
func (p *pendingCall) endsElsewhere(ctx context.Context, err error) bool {
	return p.stage == admitting && err == nil || p.stage == admitted && err != nil && errors.Is(context.Cause(ctx), ErrHandedOver)
}

func approvedAs(ctx context.Context, entry *Entry, input []byte) string {
	digest := subject(ctx, entry, input)
	return hex.EncodeToString(digest[:])
}

// admit stands in for the tool while a call is admitted.
func (p *pendingCall) admit(ctx context.Context, entry *Entry) error {
	a := p.admission
	a.Tool, a.Idempotent, a.Origin = entry.Name, entry.Idempotent, entry.Origin
	if p.Approved {
		a.Approved = approvedAs(ctx, entry, p.Input)
	}
	if entry.CheckInput == nil {
		return nil
	}
	return entry.CheckInput(ctx, p.Call)
}

// enterAdmitted waits for a place among the tenant's calls in flight, since the call can no longer be refused.
func (c *Core) enterAdmitted(ctx context.Context, entry *Entry) (*usage, error) {
	for {
		u, err := c.enter(ctx, entry, false)
		if err == nil {
			return u, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, tool.Errorf(tool.Unavailable, "%s was cancelled before it started", entry.Name)
		}
	}
}

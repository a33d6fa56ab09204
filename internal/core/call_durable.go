package core

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

// ErrHandedOver is the cause of a context's end when another process will record how its call ends.
var ErrHandedOver = errors.New("the call was handed over")

// An Admission is a call that has passed every check, and has been counted. It can be stored, and run by any process.
type Admission struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Approved is the digest of what a person agreed to, if one did.
	Approved   string      `json:"approved,omitempty"`
	ApprovedBy string      `json:"approvedBy,omitempty"`
	ByManager  bool        `json:"byManager,omitempty"`
	Idempotent bool        `json:"idempotent,omitempty"`
	Origin     tool.Origin `json:"origin"`
}

// Admit is the first half of [Core.Call], under an id from [Audit.NewID]. It refuses and records what that would
// refuse, uses up the approval and counts against the rates, but does not run the tool.
func (c *Core) Admit(ctx context.Context, id string, req Request) (Admission, error) {
	ctx, call, err := c.begin(ctx, id, req)
	if err != nil {
		return Admission{}, err
	}
	defer call.release()
	if err = call.admit(ctx, req.Approval); err == nil {
		err = call.checkWithTool(ctx)
	}
	if err != nil {
		_, err = call.finish(ctx, tool.Result{}, err)
		return Admission{}, err
	}
	call.span.EndCall(id, telemetry.CodeOf(nil)) // It is recorded and counted when it has run.
	a := Admission{ID: id, Tool: call.Tool, Idempotent: call.entry.Idempotent, Origin: call.entry.Origin}
	if call.Approved {
		a.Approved, a.ApprovedBy, a.ByManager = call.digest(ctx), call.approvedBy, call.entry.NeedsManager
	}
	return a, nil
}

// Execute is the second half, for the same caller and input. The call has been acknowledged, so load does not refuse it,
// and its outcome is worth waiting for: retry is handed the write to the audit log, and may repeat it.
func (c *Core) Execute(ctx context.Context, a Admission, input json.RawMessage, progress func(tool.Progress), retry func(write func() error)) (result tool.Result, err error) {
	call, err := c.newCall(ctx, a.ID, Request{Tool: a.Tool, Input: input, Progress: progress})
	if err != nil {
		return result, err
	}
	if call.retry = retry; call.budgeted {
		c.options.Monitor.Budget.Insist(call.tenant, 1)
	}
	ctx = call.start(ctx)
	defer call.release()
	if err = call.resume(ctx, a); err == nil {
		result, err = call.execute(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), ErrHandedOver) {
		call.report(ctx, err)
		return tool.Result{}, tool.AsError(err)
	}
	return call.finish(ctx, result, err)
}

// resume waits for a place among the tenant's calls in flight. The tool may have changed since the call was admitted,
// so the input is checked again, and an approval holds only if it has not.
func (c *activeCall) resume(ctx context.Context, a Admission) (err error) {
	for {
		if c.usage, err = c.core.enterQuota(ctx, c.entry, false); err == nil {
			break
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return tool.Errorf(tool.Unavailable, "%s was cancelled before it started", c.Tool)
		}
	}
	if c.Input, err = c.entry.checkInput(c.Input); err != nil {
		return err
	}
	c.resumed = true
	if c.Approved = a.Approved == c.digest(ctx) && (a.ByManager || !c.entry.NeedsManager); c.Approved {
		c.approvedBy = a.ApprovedBy
	}
	return c.requireApproval(ctx)
}

// digest stands for all that an approval of the call is for.
func (c *activeCall) digest(ctx context.Context) string {
	digest := subject(ctx, c.entry, c.Input)
	return hex.EncodeToString(digest[:])
}

// Abandon records the failure of an admitted call that no [Core.Execute] has recorded.
func (c *Core) Abandon(ctx context.Context, a Admission, input []byte, failure *tool.Error) error {
	entry := &Entry{Tool: tool.Tool{Name: a.Tool, Origin: a.Origin}}
	return c.options.Audit.Record(ctx, Outcome{ID: a.ID, Entry: entry, Input: input, Failure: failure, ApprovedBy: a.ApprovedBy})
}

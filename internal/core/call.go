package core

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

// A Request asks for one call. The caller is in the context.
type Request struct {
	Tool string
	// Input is a JSON object. Empty or null stands for {}.
	Input json.RawMessage
	// Approved says that a person has agreed to this call. Never set it on the word of a remote caller.
	// Neither it nor Approval does for a tool that needs a manager's approval.
	Approved bool
	// Approval is the token of the [tool.Approval] that this same call failed with, if a person has agreed since.
	Approval string
	// ByLink says that the client cannot put a question to its person, who is to be sent to the console instead.
	ByLink bool
	// Progress and Log may be nil. They must not block.
	Progress func(tool.Progress)
	Log      func(tool.Log)

	// unlisted is set by [Catalog.Resolve] and [Core.Forward] for a tool that is in no list.
	unlisted *Entry
}

// Call runs a tool. Every interface comes through here. An error is always a [*tool.Error].
// With an [Audit], every call that gets past begin is recorded before it is answered.
func (c *Core) Call(ctx context.Context, req Request) (result tool.Result, err error) {
	ctx, call, err := c.begin(ctx, c.newID(), req)
	if err != nil {
		return result, err
	}
	defer call.release()
	if err = call.admit(ctx, req.Approval); err == nil {
		result, err = call.execute(ctx)
	}
	return call.finish(ctx, result, err)
}

// An activeCall is a call on its way.
type activeCall struct {
	// Call is what the tool is handed. Its input is repaired, and sent is as the caller wrote it.
	tool.Call
	sent  json.RawMessage
	core  *Core
	entry *Entry

	started time.Time
	tenant  string
	span    telemetry.Span
	trail   *guard.Trail
	// budgeted and usage are its places among the calls in flight: of the server, and of its tenant.
	budgeted bool
	usage    *usage
	// flaw says why the approval that came with it did not do.
	flaw string
	// byLink is [Request.ByLink], and resumed says that the call was admitted earlier.
	byLink, resumed bool
	// approvedBy and deniedBy name the person who decided, for the audit log.
	approvedBy, deniedBy string
	// ran says that the tool was handed the call, and did not refuse it.
	ran bool
	// retry, if set, is handed the write to the audit log, and may repeat it.
	retry func(write func() error)
}

func (c *Core) newID() string {
	if audit := c.options.Audit; audit != nil {
		return audit.NewID()
	}
	return rand.Text()
}

// begin refuses what the audit log is not told of: a tool that does not exist, a call that the server has no room for
// (the log may be the very thing that is slow), and any call while the log cannot be written. Any other must be released.
func (c *Core) begin(ctx context.Context, id string, req Request) (context.Context, activeCall, error) {
	call, err := c.newCall(ctx, id, req)
	if err == nil {
		err = call.takePlace()
	}
	if err != nil {
		return ctx, call, err
	}
	ctx = call.start(ctx)
	if audit := c.options.Audit; audit != nil {
		if cause := audit.Ready(); cause != nil {
			err = call.unrecorded(cause)
			call.report(ctx, err)
			call.release()
		}
	}
	return ctx, call, err
}

func (c *Core) newCall(ctx context.Context, id string, req Request) (call activeCall, err error) {
	entry, caller := req.unlisted, tool.CallerFrom(ctx)
	if entry == nil {
		if entry, err = c.Lookup(ctx, req.Tool); err != nil {
			c.options.Monitor.missed(caller.Tenant, err)
			return call, err
		}
	}
	return activeCall{
		Call: tool.Call{ID: id, Tool: entry.Name, Input: req.Input, Approved: req.Approved, Progress: req.Progress, Log: req.Log},
		sent: req.Input, core: c, entry: entry, tenant: caller.Tenant, byLink: req.ByLink,
		// A tool that makes calls must not keep those out.
		budgeted: c.options.Monitor != nil && !caller.Local && !entry.Nests(),
	}, nil
}

// admit decides whether the call may run. The quota comes first, since checking a large input is work too.
// The rate comes before the approval, so that a call which it refuses keeps its token.
func (c *activeCall) admit(ctx context.Context, token string) (err error) {
	if c.usage, err = c.core.enterQuota(ctx, c.entry, true); err != nil {
		return err
	}
	if c.Input, err = c.entry.checkInput(c.Input); err != nil {
		return err
	}
	// A manager may decide while the caller connects, so such a call is checked when it comes to take the decision.
	if !c.entry.NeedsManager {
		if err := c.checkCaller(ctx); err != nil {
			return err
		}
	}
	if c.entry.Rate.Calls > 0 && !c.core.replaying(ctx) {
		if err := c.core.rates.take(ctx, c.entry); err != nil {
			return err
		}
	}
	if err := c.takeConsent(ctx, token); err != nil {
		return err
	}
	if !c.entry.Kind.Sandboxed() && c.core.replaying(ctx) {
		return tool.Errorf(tool.Unavailable, "%s has not run: it is written in Go, so its effects cannot be held back in a replay", c.Tool)
	}
	return c.requireApproval(ctx)
}

func (c *Core) replaying(ctx context.Context) bool {
	return c.options.Replaying != nil && c.options.Replaying(ctx)
}

// checkCaller fails for a caller who lacks a credential of their own.
func (c *activeCall) checkCaller(ctx context.Context) error {
	if c.entry.CheckCaller == nil {
		return nil
	}
	return c.entry.CheckCaller(ctx)
}

// checkWithTool runs the tool's own check of its input, if it has one.
func (c *activeCall) checkWithTool(ctx context.Context) (err error) {
	if c.entry.CheckInput == nil {
		return nil
	}
	defer c.recoverPanic(ctx, &err)
	if err := c.entry.CheckInput(ctx, c.Call); c.asks(err) {
		return c.seekApproval(ctx)
	} else if err != nil {
		return c.toolFailed(ctx, err)
	}
	return nil
}

// execute runs an admitted call, and checks its result.
func (c *activeCall) execute(ctx context.Context) (result tool.Result, err error) {
	defer c.recoverPanic(ctx, &err)
	c.ran = true
	if result, err = c.entry.Run(ctx, c.Call); c.asks(err) {
		if err := c.seekApproval(ctx); err != nil {
			return result, err
		}
		return c.execute(ctx)
	} else if err != nil {
		return result, c.toolFailed(ctx, err)
	}
	if err := tidy(&result); err != nil {
		return result, tool.Errorf(tool.ToolError, "the result of %s is not valid JSON: %v", c.Tool, err)
	}
	return result, c.entry.checkOutput(result.Value)
}

// toolFailed turns a tool's error into the call's. A call that the tool refused does not count against its rate.
func (c *activeCall) toolFailed(ctx context.Context, err error) error {
	failure := tool.AsError(err)
	switch {
	case awaitsPerson(failure), failure.Code == tool.ConnectionRequired && failure.CallID != "":
		// The tool passed on the failure of a call that it made. To make this call again would repeat what it did before that.
		return tool.Errorf(tool.ToolError, "%s called another tool, which failed: %v", c.Tool, failure)
	case failure.Code != tool.InvalidInput || !c.entry.ChecksInput:
		return failure
	}
	c.ran = false
	c.core.rates.giveBack(ctx, c.entry)
	return failure
}

func (c *activeCall) recoverPanic(ctx context.Context, err *error) {
	if cause := recover(); cause != nil {
		stack := string(debug.Stack())
		slog.ErrorContext(ctx, "a tool panicked", "tool", c.Tool, "id", c.ID, "panic", cause, "stack", stack)
		*err = &tool.Error{Code: tool.ToolError, Message: fmt.Sprintf("%s panicked: %v", c.Tool, cause), Stack: stack}
	}
}

// finish records and reports how the call ended, and returns what its caller is told.
func (c *activeCall) finish(ctx context.Context, result tool.Result, err error) (tool.Result, error) {
	c.leaveQuota()
	err = c.record(ctx, result, err)
	if c.report(ctx, err); err != nil {
		return tool.Result{}, tool.AsError(err)
	}
	result.ID = c.ID
	return result, nil
}

// tidy makes a result safe to put into any message as it is.
func tidy(result *tool.Result) error {
	if result.Attachments != nil {
		result.Attachments = slices.Clone(result.Attachments)
	}
	for i := range result.Attachments {
		file := &result.Attachments[i]
		if _, _, err := mime.ParseMediaType(file.MediaType); err != nil {
			file.MediaType = http.DetectContentType(file.Data)
		}
		if file.Data == nil {
			file.Data = []byte{}
		}
	}
	return errors.Join(wellFormed(&result.Value), wellFormed(&result.Data), wellFormed(&result.ForModel), wellFormed(&result.Blocks))
}

// wellFormed checks JSON, and replaces lone surrogates and bytes that are not UTF-8, at which many clients give up.
func wellFormed(value *json.RawMessage) error {
	*value = bytes.TrimSpace(*value)
	if len(*value) == 0 {
		*value = nil
		return nil
	}
	if jsontext.Value(*value).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil
	}
	mended := jsontext.Value(*value).Clone()
	err := mended.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	*value = json.RawMessage(mended)
	return err
}

package core

import (
	"bytes"
	"cmp"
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
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/tool"
)

// A Request asks for one call. The caller is in the context.
type Request struct {
	Tool string
	// Input is a JSON object. Empty or null stands for {}.
	Input json.RawMessage
	// Approved says that a person has agreed to this call. Never set it on the word of a remote caller.
	Approved bool
	// Approval is the token of the [tool.Approval] that this same call failed with, if a person has agreed since.
	Approval string
	// Progress and Log may be nil. They must not block.
	Progress func(tool.Progress)
	Log      func(tool.Log)

	// front is set by [Core.Resolve] for a tool that is in no list.
	front *Entry

	// These are set by [Core.Admit] and [Core.Run].
	stage     stage
	admission *Admission
}

// Call runs a tool. Every interface comes through here. An error is always a [*tool.Error].
// With [Oversight], every call of a tool that exists is recorded before it is answered, unless a [Watch] sheds it.
func (c *Core) Call(ctx context.Context, req Request) (tool.Result, error) {
	entry, err := req.front, error(nil)
	if entry == nil {
		entry, err = c.Lookup(ctx, req.Tool)
	}
	if err != nil {
		c.watch.missed(ctx, err)
		return tool.Result{}, err
	}
	return c.performWatched(ctx, entry, req)
}

func (c *Core) perform(ctx context.Context, entry *Entry, req Request) (result tool.Result, err error) {
	call := &pendingCall{Call: tool.Call{Tool: entry.Name, Input: req.Input, Approved: req.Approved, Progress: req.Progress, Log: req.Log}}
	if c.oversight == nil {
		call.ID = rand.Text()
		result, err = c.attempt(ctx, entry, call, req.Approval)
	} else {
		// A call that was admitted can no longer be refused.
		if err := c.oversight.Ready(); err != nil && req.stage != admitted {
			return tool.Result{}, unrecorded(entry, false, err)
		}
		if call.stage, call.admission = req.stage, req.admission; req.stage == whole {
			call.ID = c.oversight.NewID()
		} else {
			call.ID = req.admission.ID
		}
		result, err = c.attemptAndRecord(ctx, entry, call, req.Approval)
	}
	if err != nil {
		return tool.Result{}, tool.AsError(err)
	}
	result.ID = call.ID
	return result, nil
}

// A pendingCall is a call on its way.
type pendingCall struct {
	tool.Call
	// ran says that the tool was handed the call, and did not refuse it.
	ran       bool
	stage     stage
	admission *Admission
}

func (c *Core) attemptAndRecord(ctx context.Context, entry *Entry, call *pendingCall, token string) (tool.Result, error) {
	outcome := Outcome{ID: call.ID, Entry: entry, Input: call.Input}
	trail, started := &guard.Trail{Context: ctx}, time.Now()
	result, err := c.attempt(trail, entry, call, token)
	if call.endsElsewhere(ctx, err) {
		return result, err
	}
	outcome.Duration, outcome.Hosts, outcome.Result = time.Since(started), trail.Hosts(), result.Value
	if err != nil {
		outcome.Failure = tool.AsError(err)
	}
	if err := c.record(ctx, call, outcome); err != nil {
		slog.ErrorContext(ctx, "a call could not be written to the audit log", "tool", entry.Name, "id", call.ID, "error", err)
		return tool.Result{}, unrecorded(entry, call.ran, err)
	}
	if shared := outcome.Failure; shared != nil {
		// A tool may give one error to many calls. The copy still matches it.
		failure := *shared
		failure.CallID, failure.Cause = call.ID, cmp.Or[error](shared.Cause, shared)
		return result, &failure
	}
	return result, nil
}

// attempt counts the call first, since checking a large input is work too.
func (c *Core) attempt(ctx context.Context, entry *Entry, call *pendingCall, token string) (result tool.Result, err error) {
	var usage *usage
	if call.stage == admitted {
		usage, err = c.enterAdmitted(ctx, entry)
	} else {
		usage, err = c.enter(ctx, entry, true)
	}
	if err != nil {
		return result, err
	}
	if entry.Nests() {
		// Its own calls are the ones in flight, and must not be kept out by it.
		usage.leave()
	} else {
		defer usage.leave()
	}
	if call.Input, err = entry.checkInput(call.Input); err != nil {
		return result, err
	}
	if result, err = c.admitAndRun(ctx, entry, call, token); err != nil || call.stage == admitting {
		return result, err
	}
	if err := tidy(&result); err != nil {
		return result, tool.Errorf(tool.ToolError, "the result of %s is not valid JSON: %v", entry.Name, err)
	}
	return result, entry.checkOutput(result.Value)
}

// admitAndRun applies the rate and approval. The rate comes first, so that a call which it refuses keeps its approval.
func (c *Core) admitAndRun(ctx context.Context, entry *Entry, call *pendingCall, token string) (result tool.Result, err error) {
	if call.stage == admitted {
		call.Approved = call.admission.Approved == approvedAs(ctx, entry, call.Input)
	} else if err := c.rates.take(ctx, entry); err != nil {
		return result, err
	}
	var flaw string
	if token != "" && !call.Approved {
		if flaw, err = c.approvals.redeem(ctx, token, entry, call.Input); err != nil {
			c.rates.giveBack(ctx, entry)
			return result, err
		}
		call.Approved = flaw == ""
	}
	call.ran = call.stage != admitting
	if result, err = run(ctx, entry, call); err == nil {
		return result, nil
	}
	failure := tool.AsError(err)
	switch {
	case failure.Approval != nil:
		// The tool passed on the failure of a call that it made. Approving this call would repeat what it did before that.
		return result, tool.Errorf(tool.ToolError, "%s called another tool, which failed: %v", entry.Name, failure)
	case failure.Code == tool.ApprovalRequired && !call.Approved:
		call.ran = false
		c.rates.giveBack(ctx, entry)
		return result, c.approvals.ask(ctx, entry, call.Input, flaw)
	case failure.Code == tool.InvalidInput && entry.ChecksInput:
		call.ran = false
		c.rates.giveBack(ctx, entry)
	}
	return result, failure
}

// run calls a tool, or only validates the input when the tool must wait for approval.
func run(ctx context.Context, entry *Entry, call *pendingCall) (result tool.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			stack := string(debug.Stack())
			slog.ErrorContext(ctx, "a tool panicked", "tool", entry.Name, "panic", cause, "stack", stack)
			err = &tool.Error{Code: tool.ToolError, Message: fmt.Sprintf("%s panicked: %v", entry.Name, cause), Stack: stack}
		}
	}()
	if entry.Origin.File == "" && replay.Playing(ctx) {
		return result, tool.Errorf(tool.Unavailable, "%s has not run: it is written in Go, so its effects cannot be held back in a replay", entry.Name)
	}
	if !entry.NeedsApproval || call.Approved {
		if call.stage == admitting {
			return result, call.admit(ctx, entry)
		}
		return entry.Run(ctx, call.Call)
	}
	if entry.CheckInput != nil {
		if err := entry.CheckInput(ctx, call.Call); err != nil {
			return result, err
		}
	}
	return result, &tool.Error{Code: tool.ApprovalRequired}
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
	return errors.Join(wellFormed(&result.Value), wellFormed(&result.Data), wellFormed(&result.ForModel))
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

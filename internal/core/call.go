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

	"github.com/go-json-experiment/json/jsontext"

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
}

// Call runs a tool. Every interface comes through here. An error is always a [*tool.Error].
func (c *Core) Call(ctx context.Context, req Request) (tool.Result, error) {
	entry, err := c.Lookup(ctx, req.Tool)
	if err != nil {
		return tool.Result{}, err
	}
	call := tool.Call{ID: rand.Text(), Tool: entry.Name, Approved: req.Approved, Progress: req.Progress, Log: req.Log}
	if call.Input, err = entry.checkInput(req.Input); err != nil {
		return tool.Result{}, err
	}
	result, err := c.admitAndRun(ctx, entry, call, req.Approval)
	if err != nil {
		return tool.Result{}, err
	}
	if err := tidy(&result); err != nil {
		return tool.Result{}, tool.Errorf(tool.ToolError, "the result of %s is not valid JSON: %v", entry.Name, err)
	}
	if err := entry.checkOutput(result.Value); err != nil {
		return tool.Result{}, err
	}
	result.ID = call.ID
	return result, nil
}

// admitAndRun applies the rate and approval. The rate comes first, so that a call which it refuses keeps its approval.
func (c *Core) admitAndRun(ctx context.Context, entry *Entry, call tool.Call, token string) (result tool.Result, err error) {
	if err := c.rates.take(ctx, entry); err != nil {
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
	if result, err = run(ctx, entry, call); err == nil {
		return result, nil
	}
	failure := tool.AsError(err)
	switch {
	case failure.Approval != nil:
		// The tool passed on the failure of a call that it made. Approving this call would repeat what it did before that.
		return result, tool.Errorf(tool.ToolError, "%s called another tool, which failed: %v", entry.Name, failure)
	case failure.Code == tool.ApprovalRequired && !call.Approved:
		c.rates.giveBack(ctx, entry)
		return result, c.approvals.ask(ctx, entry, call.Input, flaw)
	case failure.Code == tool.InvalidInput && entry.ChecksInput:
		c.rates.giveBack(ctx, entry)
	}
	return result, failure
}

// run calls a tool, or only validates the input when the tool must wait for approval.
func run(ctx context.Context, entry *Entry, call tool.Call) (result tool.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			stack := string(debug.Stack())
			slog.ErrorContext(ctx, "a tool panicked", "tool", entry.Name, "panic", cause, "stack", stack)
			err = &tool.Error{Code: tool.ToolError, Message: fmt.Sprintf("%s panicked: %v", entry.Name, cause), Stack: stack}
		}
	}()
	if !entry.NeedsApproval || call.Approved {
		return entry.Run(ctx, call)
	}
	if entry.CheckInput != nil {
		if err := entry.CheckInput(ctx, call); err != nil {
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

package core

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// Audit is the log that holds every call.
type Audit struct {
	// NewID names a call.
	NewID func() string
	// Ready fails when no outcome could be recorded, and the call is then not run. It must be quick.
	Ready func() error
	// Record is handed every outcome before its caller is. The context may have ended.
	Record func(ctx context.Context, outcome Outcome) error
}

// An Outcome is a call that has ended, or was refused. Nothing in it is redacted for a log yet.
type Outcome struct {
	ID       string
	Entry    *Entry
	Duration time.Duration
	guard.Notes
	// Input is as the caller sent it.
	Input, Result []byte
	// Notices are those of the result. A failure has its own.
	Notices []string
	// ApprovedBy and DeniedBy name the person who decided, for a call that needed approval.
	ApprovedBy, DeniedBy string
	// Failure is nil when the call succeeded.
	Failure *tool.Error
}

// record writes the call's outcome, and returns the error that the call ends with.
func (c *activeCall) record(ctx context.Context, result tool.Result, err error) error {
	audit := c.core.options.Audit
	if audit == nil {
		return err
	}
	outcome := Outcome{
		ID: c.ID, Entry: c.entry, Duration: time.Since(c.started), Notes: c.trail.End(),
		Input: c.sent, Result: result.Value, Notices: result.Notices, ApprovedBy: c.approvedBy, DeniedBy: c.deniedBy,
	}
	if err != nil {
		outcome.Failure = tool.AsError(err)
	}
	if c.retry == nil {
		err = audit.Record(ctx, outcome)
	} else {
		err = audit.recordWithRetry(ctx, outcome, c.retry)
	}
	if err != nil {
		slog.ErrorContext(ctx, "a call could not be written to the audit log", "tool", c.Tool, "id", c.ID, "error", err)
		return c.unrecorded(err)
	}
	if outcome.Failure == nil {
		return nil
	}
	// A tool may give one error to many calls. The copy still matches it.
	failure := *outcome.Failure
	failure.CallID, failure.Cause = c.ID, cmp.Or[error](failure.Cause, outcome.Failure)
	return &failure
}

// recordWithRetry stands apart so that only a durable call pays for the closure.
func (a *Audit) recordWithRetry(ctx context.Context, outcome Outcome, retry func(write func() error)) (err error) {
	retry(func() error {
		err = a.Record(ctx, outcome)
		return err
	})
	return err
}

// unrecorded is the answer in place of one that the audit log does not hold.
func (c *activeCall) unrecorded(cause error) *tool.Error {
	message := c.Tool + " has not run, and the audit log cannot be written. Try again later"
	if c.ran {
		message = c.Tool + " had run, but the audit log cannot be written, so its outcome is withheld. Check its effects before you call it again"
	}
	// Only such an error is worded for callers.
	if worded, ok := errors.AsType[*tool.Error](cause); ok {
		message += " (" + worded.Message + ")"
	}
	return &tool.Error{Code: tool.Unavailable, Message: message, Cause: cause}
}

package tool

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Code is the kind of a failed call.
type Code string

// The codes that a call can fail with.
const (
	NotFound         Code = "not_found"
	InvalidInput     Code = "invalid_input"
	Denied           Code = "denied"
	ApprovalRequired Code = "approval_required"
	ToolError        Code = "tool_error"
	Timeout          Code = "timeout"
	MemoryLimit      Code = "memory_limit"
	RateLimited      Code = "rate_limited"
	Unavailable      Code = "unavailable"
	// ConnectionRequired says that the caller has not given a [Credential] that the tool needs. Nothing has run.
	ConnectionRequired Code = "connection_required"
	// Conflict is an administrative act that clashes with what exists.
	Conflict Code = "conflict"
)

// An Error is a failed call.
type Error struct {
	Code    Code
	Message string
	// CallID names the call in the audit log. It is empty for a call that is not there.
	CallID string
	// Stack gives the places in the author's source, one on each line. It is for people, not models.
	Stack string
	// Grant is the permission whose lack caused a [Denied] error, where one can be given.
	Grant *Grant
	// Approval comes with an [ApprovalRequired] error that a person can still lift. It is never for a model.
	Approval *Approval
	// URL is the page on which a person can lift a [ConnectionRequired] or [ApprovalRequired] error. Message has it too.
	URL string
	// Settled, if set, reports whether the business on that page is over, so that the call is worth making again.
	Settled func(context.Context) bool `json:"-"`
	// RetryAfter is how long a caller must wait after a [RateLimited] error.
	RetryAfter time.Duration
	// Notices report denials that the tool caught before it failed.
	Notices []string
	// Cause is the Go error behind this one, if there is one.
	Cause error
}

// An Approval is what it takes to have a person approve one call.
type Approval struct {
	// Question names the tool and its whole input.
	Question string
	// Token goes with the same call, made again, once the person has agreed.
	Token string
}

// A Grant is one permission, as `toolrack allow` takes it.
type Grant struct {
	// Toolset is empty for the project's own tools.
	Toolset string
	Kind    string
	Value   string
}

// Errorf returns an [Error] with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the [Error] in err's chain. Any other error becomes a [ToolError].
func AsError(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	return &Error{Code: ToolError, Message: err.Error(), Cause: err}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }

package hostapi

import (
	"context"
	"errors"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// An Error is a request that failed. Its JSON holds the fields of the error that JavaScript gets, named as in Node.
type Error struct {
	Message string `json:"message"`
	Code    string `json:"code"`
	Name    string `json:"name,omitempty"`
	Errno   int    `json:"errno,omitempty"`
	Syscall string `json:"syscall,omitempty"`
	Path    string `json:"path,omitempty"`
	Dest    string `json:"dest,omitempty"`
	// Hostname is the name that DNS was asked for; Address and Port are where a connection was going.
	Hostname string `json:"hostname,omitempty"`
	Address  string `json:"address,omitempty"`
	Port     int    `json:"port,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// CodeDenied is the code of a request that the guard refused.
const CodeDenied = "ERR_ACCESS_DENIED"

var errAborted = &Error{Name: "AbortError", Code: "ABORT_ERR", Message: "The operation was aborted"}

// failure turns any error into the one for JavaScript, and records it if it is a denial.
func (s *Scope) failure(err error) *Error {
	failure := Error{Code: "ERR_OPERATION_FAILED", Message: err.Error()}
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		s.record(denial)
		failure = Error{Code: CodeDenied, Message: denial.Message(s.subject)}
	} else if known, ok := errors.AsType[*Error](err); ok {
		failure = *known
	} else if errors.Is(err, context.Canceled) {
		failure = *errAborted
	}
	for _, text := range []*string{&failure.Message, &failure.Path, &failure.Dest, &failure.Hostname} {
		*text = s.guard.ConcealString(*text)
	}
	return &failure
}

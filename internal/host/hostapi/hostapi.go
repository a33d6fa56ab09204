// Package hostapi does the I/O that a worker asks for, as far as the guard allows.
//
// The table in operations.go lists every operation. An operation gets the [Scope] of the call that asked, its
// arguments decoded from JSON, and raw bytes; all of them come from the tool and are untrusted.
// It stops when the scope's context ends, and gives whatever must stay open to the scope's hold.
package hostapi

import (
	"encoding/json"
	"fmt"
)

// A reply is what an operation gives back: a value that crosses as JSON, and raw bytes. Either may be nil.
type reply struct {
	value any
	body  []byte
}

type handler func(*Scope, Request) (reply, error)

// typed makes a handler of a function that takes its arguments decoded.
func typed[A any](serve func(s *Scope, args A, body []byte) (reply, error)) handler {
	return func(s *Scope, r Request) (reply, error) {
		var args A
		if len(r.Args) > 0 {
			if err := json.Unmarshal(r.Args, &args); err != nil {
				return reply{}, &Error{Name: "TypeError", Code: "ERR_INVALID_ARG_TYPE", Message: fmt.Sprintf("%s: %v", r.Op, err)}
			}
		}
		return serve(s, args, r.Body)
	}
}

// notice is typed for a function that neither takes bytes nor replies.
func notice[A any](serve func(s *Scope, args A) error) handler {
	return typed(func(s *Scope, args A, _ []byte) (reply, error) { return reply{}, serve(s, args) })
}

func noteWithheld(s *Scope, args struct{ Name, Stack string }) error {
	if denial := s.guard.CheckVariable(args.Name); denial != nil {
		s.record(denial)
		s.traceProbe(denial.Error(), args.Stack)
	}
	return nil
}

// noteStack is told where the request was made that was denied with a message.
func noteStack(s *Scope, args struct{ Message, Stack string }) error {
	s.traceProbe(args.Message, args.Stack)
	return nil
}

// Package hostapi does the I/O that a worker asks for, as far as the guard allows.
//
// Each subject has a file, whose init registers its operations. An operation gets the [Scope] of the call that
// asked, its arguments decoded from JSON, and raw bytes; all of them come from the tool and are untrusted.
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

type operation struct {
	serve func(s *Scope, args json.RawMessage, body []byte) (reply, error)
	// prompt operations never block, and are served even for a cancelled call or a session at its limit.
	prompt bool
}

var operations = map[string]operation{}

// register adds an operation that may block. Its name starts with the subject of its file.
func register[A any](name string, serve func(s *Scope, args A, body []byte) (reply, error)) {
	operations[name] = operation{serve: func(s *Scope, raw json.RawMessage, body []byte) (reply, error) {
		var args A
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, &args); err != nil {
				return reply{}, &Error{Name: "TypeError", Code: "ERR_INVALID_ARG_TYPE", Message: fmt.Sprintf("%s: %v", name, err)}
			}
		}
		return serve(s, args, body)
	}}
}

// registerNotice adds an operation for the worker's notify. It must not block: the worker's next frame waits for it.
func registerNotice[A any](name string, serve func(s *Scope, args A) error) {
	register(name, func(s *Scope, args A, _ []byte) (reply, error) { return reply{}, serve(s, args) })
	operations[name] = operation{serve: operations[name].serve, prompt: true}
}

func init() {
	registerNotice("env.withheld", func(s *Scope, args struct{ Name string }) error {
		return s.guard.CheckVariable(args.Name)
	})
}

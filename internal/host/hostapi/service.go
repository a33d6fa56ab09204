package hostapi

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// A Method is a function of the Go program that a tool may call. args is a JSON array. The result is JSON, or nil.
type Method func(ctx context.Context, args json.RawMessage) (json.RawMessage, error)

// Services are methods by their path in a tool's context: "inventory.level", or "getData" for a lone function.
type Services map[string]Method

// Offer lets the session's calls use services. It comes before the first request.
func (session *Session) Offer(services Services) { session.services = services }

// For gives the scope the context of its call, which carries the caller. It comes before the first request.
func (s *Scope) For(call context.Context) *Scope {
	s.call = call
	return s
}

func init() { register("service.call", callService) }

func callService(s *Scope, args struct{ Path string }, body []byte) (reply, error) {
	method, offered := s.session.services[args.Path]
	if !offered {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: "the toolset has no such service"}
	}
	// Loading a file is a job too, and has no caller.
	if s.call == nil || tool.CallFrom(s.call).ID == "" {
		return reply{}, &guard.Denial{Action: "use " + args.Path + " outside a call", Hint: "A service acts for a caller, so await it before the tool returns"}
	}
	return s.invoke(method, body)
}

// invoke runs a method for the scope's call, which it must have.
func (s *Scope) invoke(method Method, body []byte) (reply, error) {
	if err := s.checkStored(body, "to a collection or a service"); err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.call))
	defer cancel()
	defer context.AfterFunc(s.call, func() { s.session.afterGrace(cancel) })()
	defer context.AfterFunc(s.ctx, cancel)()
	result, err := method(ctx, body)
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		return reply{}, &Error{Code: string(failure.Code), Message: failure.Message}
	}
	if err != nil || result == nil {
		return reply{}, err
	}
	return reply{value: s.concealStored(result)}, nil
}

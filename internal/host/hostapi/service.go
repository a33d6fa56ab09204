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

// Data is what stands behind a tool's `items` and `knowledge`. Every toolset has it, while only some are offered [Services].
type Data struct {
	// Items asks [CheckItems] before it writes to a collection.
	Items     Method
	Knowledge Services
}

type (
	dataKey  struct{}
	guardKey struct{}
)

// WithData returns the context of a call that may use its caller's items and documents.
func WithData(call context.Context, data *Data) context.Context {
	return context.WithValue(call, dataKey{}, data)
}

// CheckItems returns what decides whether the toolset may write to a collection. ctx is one that a [Method] was given.
func CheckItems(ctx context.Context) func(collection string) error {
	return ctx.Value(guardKey{}).(*guard.Guard).CheckItems
}

// inCall is false while a file loads, which is a job too, but has no caller.
func (s *Scope) inCall() bool { return s.call != nil && tool.CallFrom(s.call).ID != "" }

func (s *Scope) data(name, things string) (*Data, error) {
	if s.inCall() {
		if data, ok := s.call.Value(dataKey{}).(*Data); ok {
			return data, nil
		}
	}
	return nil, &guard.Denial{Action: "use " + name + " outside a call", Hint: things + " belong to a caller, so use them inside execute, and await them"}
}

func callItems(s *Scope, _ struct{}, body []byte) (reply, error) {
	data, err := s.data("items", "Items")
	if err != nil {
		return reply{}, err
	}
	return s.invoke(data.Items, body)
}

func callKnowledge(s *Scope, args struct{ Method string }, body []byte) (reply, error) {
	data, err := s.data("knowledge", "Documents")
	if err != nil {
		return reply{}, err
	}
	method, known := data.Knowledge[args.Method]
	if !known {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: "knowledge has no such method"}
	}
	return s.invoke(method, body)
}

func callService(s *Scope, args struct{ Path string }, body []byte) (reply, error) {
	method, offered := s.session.services[args.Path]
	if !offered {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: "the toolset has no such service"}
	}
	if !s.inCall() {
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
	result, err := method(context.WithValue(ctx, guardKey{}, s.guard), body)
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		return reply{}, &Error{Code: string(failure.Code), Message: failure.Message}
	}
	if err != nil || result == nil {
		return reply{}, err
	}
	return reply{value: s.concealStored(result)}, nil
}

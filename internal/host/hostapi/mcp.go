package hostapi

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// A Message is what an MCP server in the worker sends of its own accord.
type Message struct {
	// Server tells it from the worker's other servers.
	Server string
	Method string
	Params json.RawMessage
}

// An MCPClient hears the messages of a worker's servers. call is the context of the job that a message belongs to, or nil.
type MCPClient interface {
	Notify(call context.Context, m Message)
	// Request returns an object with the response's result or error. It gives up when ctx ends.
	Request(ctx, call context.Context, m Message) (json.RawMessage, error)
}

// Connect gives the worker's servers their client. It comes before the first request.
func (session *Session) Connect(client MCPClient) { session.client = client }

// KeepOpen is for the worker of a program, whose start and timers belong to no call. That work may then hold files and
// programs open as a call may, and its denials are noted. It comes before the first request.
func (session *Session) KeepOpen() { session.background.ended = false }

// BackgroundDenials are those that have been noted since [Session.KeepOpen].
func (session *Session) BackgroundDenials() []*guard.Denial {
	session.mu.Lock()
	defer session.mu.Unlock()
	return slices.Clone(session.background.denials)
}

func notifyClient(s *Scope, m Message) error {
	if client := s.session.client; client != nil {
		client.Notify(s.call, m)
	}
	return nil
}

func askClient(s *Scope, m Message, _ []byte) (reply, error) {
	if s.session.client == nil {
		return reply{}, &Error{Code: "ERR_NOT_SUPPORTED", Message: "the toolset has no MCP client"}
	}
	response, err := s.session.client.Request(s.ctx, s.call, m)
	return reply{value: response}, err
}

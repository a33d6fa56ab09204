package toolrack

import (
	"context"
	"io"
	"net"
	"net/http"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/tool"
)

// Handler serves MCP at /mcp and /agents/{agent}/mcp, the REST API and, with a database, the console. Every route
// but /healthz, /readyz and those for signing in demands a token, so a rack with no token and no database refuses them all.
func (r *Rack) Handler() http.Handler { return r.server.Handler() }

// TrustedHandler is [Rack.Handler] for a program that authenticates requests itself. It checks no token and no origin, and has no console.
// A request acts as the caller in its context (see [tool.WithCaller]), and without one as a manager of the default tenant.
func (r *Rack) TrustedHandler() http.Handler { return r.server.TrustedHandler() }

// Serve answers on listener with [Rack.Handler] until ctx ends. It then drains as [Operation] says: /readyz fails,
// the listener closes, and running calls get their time to finish before they are cancelled.
func (r *Rack) Serve(ctx context.Context, listener net.Listener) error {
	return r.server.Serve(ctx, listener)
}

// ServeStdio speaks MCP with one client, a message on each line, until ctx ends or
// until in has ended and the requests that came from it are answered.
func (r *Rack) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return r.server.ServeStdio(ctx, in, out)
}

// FirstToken makes a token for the operator and returns it, unless there is one in the database or in
// [Options.Token], or [Options.NoAuth] is set: then it returns "". Only its hash is kept.
func (r *Rack) FirstToken(ctx context.Context) (string, error) {
	if control := r.opened().Access; control != nil && !r.options.NoAuth {
		return control.EnsureOperator(ctx)
	}
	return "", nil
}

// A ChatInput is what a person says to the assistant, or their decisions on the calls that wait for approval.
type ChatInput = chat.Input

// A ChatEvent is one thing that happens while the assistant answers.
type ChatEvent = chat.Event

// Chat runs one turn of the assistant for the context's caller, and calls hear with each event. To end ctx stops the turn.
// An error means that the turn did not start. Otherwise the last event says how it ended.
func (r *Rack) Chat(ctx context.Context, input ChatInput, hear func(ChatEvent)) error {
	assistant := r.opened().Assistant
	if assistant == nil {
		return tool.Errorf(tool.Unavailable, "the assistant needs a database. Name one with --db, or in Go with Options.DB")
	}
	return assistant.Turn(ctx, input, hear)
}

package mcp

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// listenerKey holds, in a request's context, the SDK server that answers it in place of the shared one.
type listenerKey struct{}

// listener returns an SDK server for one client that waits for changes, until ctx ends.
// The SDK tells all of a server's clients, and a change is only for those whose list it is.
func (s *Server) listener(ctx context.Context) *mcp.Server {
	sdk := s.newSDK()
	context.AfterFunc(ctx, s.core.Subscribe(ctx, func() {
		// The SDK tells clients of every revision only when a tool is added, so it is given one that is never listed or called.
		sdk.AddTool(&mcp.Tool{Name: "toolrack.changed", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}))
	return sdk
}

func (s *Server) withListener(ctx context.Context) context.Context {
	return context.WithValue(ctx, listenerKey{}, s.listener(ctx))
}

func (s *Server) sdkFor(ctx context.Context) *mcp.Server {
	if sdk, ok := ctx.Value(listenerKey{}).(*mcp.Server); ok {
		return sdk
	}
	return s.sdk
}

// Package mcp offers the catalogue over the Model Context Protocol, on standard streams and Streamable HTTP.
package mcp

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

const serverName = "toolrack"

// A Server translates MCP into calls of one [core.Core].
//
// The SDK speaks the protocol, but holds none of the tools: a list depends on its caller,
// and the SDK would decode each schema that it is given.
type Server struct {
	core      *core.Core
	sdk       *mcp.Server
	listening context.Context
	version   string

	// whole answers a POST with one JSON body, and streamed with events.
	whole, streamed *mcp.StreamableHTTPHandler
	running         runningCalls
	old             oldClients
	paused          pausedCalls
	// send reaches the other replicas, and is nil without any.
	send func(context.Context, []byte) error
	// info is the member of a result's _meta that names the server.
	info []byte
}

// New returns a server for catalogue. When listening ends, so do the streams of clients that wait for changes.
func New(listening context.Context, catalogue *core.Core, version string) *Server {
	s := &Server{core: catalogue, listening: listening, version: version, info: serverInfo(version)}
	s.old.levels, s.old.questions = map[sessionKey]int{}, map[string]question{}
	s.sdk = s.newSDK()
	s.whole, s.streamed = s.sdkHandler(true), s.sdkHandler(false)
	return s
}

func (s *Server) newSDK() *mcp.Server {
	sdk := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: s.version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools:     &mcp.ToolCapabilities{ListChanged: true},
			Resources: &mcp.ResourceCapabilities{},
			Logging:   &mcp.LoggingCapabilities{}, //nolint:staticcheck // The newest revision deprecates logging, and clients still ask for it.
		},
	})
	sdk.AddReceivingMiddleware(s.answerTools)
	return sdk
}

func (s *Server) answerTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			return s.list(ctx), nil
		case *mcp.CallToolRequest:
			parent, _ := request.Params.Meta["traceparent"].(string)
			state, _ := request.Params.Meta["tracestate"].(string)
			return s.callForSDK(telemetry.WithParent(ctx, parent, state), request)
		case *mcp.ListPromptsRequest, *mcp.GetPromptRequest:
			// The SDK would answer these, though the capability is not declared.
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has no prompts"}
		case *mcp.ListResourceTemplatesRequest:
			return resourceTemplates(), nil
		case *mcp.ReadResourceRequest:
			return s.readResource(ctx, request.Params.URI)
		}
		result, err := next(ctx, method, request)
		if err != nil {
			return nil, err
		}
		switch result := result.(type) {
		case *mcp.InitializeResult:
			result.Instructions, err = s.instructions(ctx)
		case *mcp.DiscoverResult:
			result.CacheScope = "private"
			result.Instructions, err = s.instructions(ctx)
		}
		return result, err
	}
}

// instructions are those of the caller's agent.
func (s *Server) instructions(ctx context.Context) (string, error) {
	name := tool.CallerFrom(ctx).Agent
	if name == "" {
		return "", nil
	}
	agent, _, err := s.core.Agent(ctx, name)
	return agent.Instructions, err
}

// clientKey holds, in a context, another that ends when the client has left. The SDK hands
// a connection's values on to its handlers, but under the older revisions not its end.
type clientKey struct{}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, clientKey{}, ctx)
}

// until returns a context that ends with ctx or with other, whichever is first.
func until(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (s *Server) callForSDK(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	ctx, cancel := until(ctx, ctx.Value(clientKey{}).(context.Context))
	defer cancel()
	call := core.Request{Tool: request.Params.Name, Input: request.Params.Arguments}
	entry, err := s.core.Resolve(ctx, &call)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	notifications := new(relay)
	defer notifications.finish()
	old, _ := ctx.Value(oldClientKey{}).(*oldClient)
	call.Log = notifications.logs(ctx, request, old)
	if token := request.Params.GetProgressToken(); token != nil {
		call.Progress = notifications.progress(ctx, request.Session, token)
	}
	return s.callAsking(ctx, request, entry, call)
}

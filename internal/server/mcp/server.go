// Package mcp offers the catalogue over the Model Context Protocol, on standard streams and Streamable HTTP.
package mcp

import (
	"context"
	"strings"
	"sync"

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
	watched         oldWatches
	// paused maps the state of each open question to its *pause. The bounds on calls in flight are theirs too.
	paused sync.Map
	// send reaches the other replicas, and is nil without any.
	send func(context.Context, []byte) error
	// info is the member of a result's _meta that names the server.
	info []byte
}

// New returns a server for catalogue. When listening ends, so do the streams of clients that wait for changes.
func New(listening context.Context, catalogue *core.Core, version string) *Server {
	s := &Server{core: catalogue, listening: listening, version: version, info: serverInfo(version)}
	s.old.levels, s.old.questions = map[sessionKey]int{}, map[string]question{}
	s.watched.wanted, s.watched.streams = map[sessionKey]map[string]bool{}, map[*watches]sessionKey{}
	s.sdk = s.newSDK(s.subscribeOld, s.unsubscribeOld)
	s.whole, s.streamed = s.sdkHandler(true), s.sdkHandler(false)
	return s
}

func (s *Server) newSDK(subscribe func(context.Context, *mcp.SubscribeRequest) error, unsubscribe func(context.Context, *mcp.UnsubscribeRequest) error) *mcp.Server {
	sdk := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: s.version}, &mcp.ServerOptions{
		CompletionHandler: s.complete, SubscribeHandler: subscribe, UnsubscribeHandler: unsubscribe,
		// A server that has prompts or resources may be mounted after a client has connected.
		Capabilities: &mcp.ServerCapabilities{
			Tools:     &mcp.ToolCapabilities{ListChanged: true},
			Resources: &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
			Prompts:   &mcp.PromptCapabilities{ListChanged: true},
			Logging:   &mcp.LoggingCapabilities{}, //nolint:staticcheck // The newest revision deprecates logging, and clients still ask for it.
		},
	})
	sdk.AddReceivingMiddleware(s.answerFromCatalog)
	return sdk
}

func (s *Server) answerFromCatalog(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			return s.list(ctx), nil
		case *mcp.CallToolRequest:
			return s.callForSDK(ctx, request)
		case *mcp.ListPromptsRequest:
			return &mcp.ListPromptsResult{Cacheable: private, Prompts: definitions[mcp.Prompt](ctx, s, core.Prompt)}, nil
		case *mcp.GetPromptRequest:
			return s.getPrompt(ctx, request)
		case *mcp.ListResourcesRequest:
			return &mcp.ListResourcesResult{Cacheable: private, Resources: definitions[mcp.Resource](ctx, s, core.Resource)}, nil
		case *mcp.ListResourceTemplatesRequest:
			templates := append(definitions[mcp.ResourceTemplate](ctx, s, core.Template), resultTemplate)
			return &mcp.ListResourceTemplatesResult{Cacheable: private, ResourceTemplates: templates}, nil
		case *mcp.ReadResourceRequest:
			if strings.HasPrefix(request.Params.URI, core.ResultURI) {
				return s.readKept(ctx, request.Params.URI)
			}
			return s.readMounted(ctx, request)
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

// A request is one that the SDK has read, of any method.
type request interface {
	mcp.Request
	ProtocolVersion() string
	ClientCapabilities() *mcp.ClientCapabilities
}

// serving returns the context for a request's call, and has the call's progress and logs sent to the client until done is called.
func serving(ctx context.Context, r request, logger string, call *core.Request) (_ context.Context, done func()) {
	meta, session := r.GetParams().GetMeta(), r.GetSession().(*mcp.ServerSession)
	parent, _ := meta["traceparent"].(string)
	state, _ := meta["tracestate"].(string)
	ctx, cancel := until(telemetry.WithParent(ctx, parent, state), ctx.Value(clientKey{}).(context.Context))
	notifications := new(relay)
	old, _ := ctx.Value(oldClientKey{}).(*oldClient)
	call.Log = notifications.logs(ctx, session, logger, old)
	if token := meta["progressToken"]; token != nil {
		call.Progress = notifications.progress(ctx, session, token)
	}
	return ctx, func() {
		notifications.finish()
		cancel()
	}
}

func (s *Server) callForSDK(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	call := core.Request{Tool: request.Params.Name, Input: request.Params.Arguments}
	ctx, done := serving(ctx, request, call.Tool, &call)
	defer done()
	entry, err := s.core.Resolve(ctx, &call)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	return s.callAsking(ctx, request, entry, call)
}

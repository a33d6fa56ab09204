package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

const (
	// statelessRevision is the first in which a question is a result, and each request says what its client can do.
	statelessRevision = "2026-07-28"
	// mostRounds bounds how often one call may come back with questions.
	mostRounds = 20
)

var (
	errNobodyToAsk = errors.New("there is nobody to ask: the call did not come from an MCP client that shows forms")
	errSampling    = errors.New("toolrack does not support sampling: a server cannot use the client's model")
	errRoots       = errors.New("toolrack does not support roots: a server's grants say which folders it may use")
)

// capabilities declare MCP Apps, since a server may otherwise leave out its views.
func capabilities(asks bool) *mcp.ClientCapabilities {
	has := &mcp.ClientCapabilities{}
	has.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{"text/html;profile=mcp-app"}})
	if asks {
		has.Elicitation = &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}
	}
	return has
}

// withoutForms is what a request says of a caller that cannot be asked. The SDK's own type would add roots.
var withoutForms = sync.OnceValue(func() any { return encode(map[string]any{"extensions": capabilities(false).Extensions}) })

func (in *inbox) newMCPClient() *mcp.Client {
	m := in.mount
	options := &mcp.ClientOptions{
		Capabilities:           capabilities(true),
		ResourceUpdatedHandler: in.updated,
		ElicitationHandler:     in.elicit,
		// The SDK would ask a round's questions one by one, without their keys.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	}
	// To hear of changes the SDK keeps a request open, which would carry a person's credentials between their calls.
	if !in.personal {
		options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { m.relist() }
		options.PromptListChangedHandler = func(context.Context, *mcp.PromptListChangedRequest) { m.relist() }
		options.ResourceListChangedHandler = func(context.Context, *mcp.ResourceListChangedRequest) { m.relist() }
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "toolrack", Version: "1"}, options)
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "sampling/createMessage" {
				// The code for an unknown method would have the SDK put its own words in the place of these.
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: errSampling.Error()}
			}
			return next(ctx, method, request)
		}
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			// The SDK would keep each read, without bound, and hand it to other callers.
			if read, ok := result.(*mcp.ReadResourceResult); ok && read != nil {
				read.TTLMs = 0
			}
			return result, err
		}
	})
	return client
}

// A round is what one request of a call carries beside its own params.
type round struct {
	meta    mcp.Meta
	replies mcp.InputResponseMap
	state   string
}

// A sender sends one round. It returns nil once it has the result, and else what the server needs first.
type sender func(context.Context, *mcp.ClientSession, round) (*needs, error)

type needs struct {
	questions mcp.InputRequestMap
	state     string
}

func needsOf(result interface{ NeedsInput() bool }, questions mcp.InputRequestMap, state string) *needs {
	if !result.NeedsInput() {
		return nil
	}
	return &needs{questions, state}
}

// forward takes a call through its rounds, and passes on its progress, logs and questions.
func (m *mount) forward(ctx context.Context, call tool.Call, send sender) error {
	var next round
	for range mostRounds {
		var needed *needs
		err := m.request(ctx, call.Tool, func(ctx context.Context, session *mcp.ClientSession) (err error) {
			in := inboxOf(ctx)
			next.meta = in.askForNews(ctx, session, call)
			ctx, open, done := in.open(ctx, call)
			defer done()
			if call.Progress != nil {
				next.meta["progressToken"] = open.token
			}
			needed, err = send(ctx, session, next)
			return err
		})
		if err != nil || needed == nil {
			return err
		}
		if next.state, next.replies = needed.state, nil; len(needed.questions) > 0 {
			if next.replies, err = m.ask(ctx, needed.questions); err != nil {
				return tool.Errorf(tool.ToolError, "the server %s needs an answer to go on with %s, but %v", m.spec.Server.Name, call.Tool, err)
			}
		} else if next.state == "" {
			return tool.Errorf(tool.Unavailable, "%s has not run, because the server %s is busy. Try again later", call.Tool, m.spec.Server.Name)
		}
	}
	return tool.Errorf(tool.ToolError, "the server %s had not finished %s after %d rounds of questions", m.spec.Server.Name, call.Tool, mostRounds)
}

func inboxOf(exchange context.Context) *inbox { return exchange.Value(deliveryKey{}).(*delivery).inbox }

// askForNews has the server send its log if the call listens or is audited, and returns the _meta of the call's request.
//
//nolint:staticcheck // The newest revision deprecates logging, and clients still ask for it.
func (in *inbox) askForNews(ctx context.Context, session *mcp.ClientSession, call tool.Call) mcp.Meta {
	meta, server := mcp.Meta{}, session.InitializeResult()
	logs := (call.Log != nil || guard.TrailOf(ctx) != nil) && server.Capabilities != nil && server.Capabilities.Logging != nil
	if server.ProtocolVersion < statelessRevision {
		if logs {
			in.logLevel.Do(func() {
				// The call's own delivery must not take this for its request.
				ctx, cancel := context.WithTimeout(context.WithValue(ctx, deliveryKey{}, new(delivery)), pingPatience)
				defer cancel()
				_ = session.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "debug"}) // The call can do without a log.
			})
		}
		return meta
	}
	if logs {
		meta[mcp.MetaKeyLogLevel] = "debug"
	}
	if core.ElicitorFrom(ctx) == nil {
		meta[mcp.MetaKeyClientCapabilities] = withoutForms()
	}
	return meta
}

// ask puts a server's questions to the person of the context's call.
//
//nolint:staticcheck // Servers still ask for roots.
func (m *mount) ask(ctx context.Context, questions mcp.InputRequestMap) (mcp.InputResponseMap, error) {
	forms := core.Forms{}
	for key, question := range questions {
		switch question := question.(type) {
		case *mcp.ElicitParams:
			if question == nil || question.URL != "" {
				return nil, errors.New("toolrack passes on forms only, and no address for a person to open")
			}
			forms[key] = m.redactJSON(question)
		case *mcp.ListRootsParams:
			return nil, errRoots
		default:
			return nil, errSampling
		}
	}
	elicit := core.ElicitorFrom(ctx)
	if elicit == nil {
		return nil, errNobodyToAsk
	}
	answers, err := elicit(ctx, forms)
	if err != nil {
		return nil, fmt.Errorf("no answer came: %w", err)
	}
	replies := mcp.InputResponseMap{}
	for key, answer := range answers {
		reply := new(mcp.ElicitResult)
		if err := json.Unmarshal(answer, reply); err != nil {
			return nil, err
		}
		reply.Meta, replies[key] = nil, reply
	}
	return replies, nil
}

// withTimeout is [context.WithTimeout], except that the time starts again after each wait for the caller's person.
// When it is up, the context's cause is [context.DeadlineExceeded].
func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	elicit := core.ElicitorFrom(ctx)
	if elicit == nil {
		return context.WithTimeout(ctx, limit)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	var asking sync.Mutex
	ctx = core.WithElicitor(ctx, func(ctx context.Context, questions core.Forms) (core.Forms, error) {
		asking.Lock()
		defer asking.Unlock()
		if timer.Stop() {
			defer timer.Reset(limit)
		}
		return elicit(ctx, questions)
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

package toolset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// Transport reaches the server until ctx ends. Each request is a job, which any of the server's workers may get.
// So the session outlasts a worker, and the client's notifications, which are about one worker's state, are not sent.
func (s *Server) Transport(ctx context.Context) mcp.Transport {
	c := &connection{server: s, incoming: make(chan jsonrpc.Message)}
	c.life, c.end = context.WithCancel(ctx)
	c.instance = s.open(c.life)
	c.instance.listeners.Store(s.target, c)
	return c
}

type connection struct {
	server   *Server
	instance *instance
	life     context.Context
	end      context.CancelFunc
	incoming chan jsonrpc.Message
	// handshake is the client's initialize. It is set before any other request is sent.
	handshake json.RawMessage
	// asked has a channel for the response to each request of the server's, by an id that lastAsked gave it.
	asked     sync.Map
	lastAsked atomic.Int64
}

// requestHead is the Head of the runtime's modules/mcp.ts.
type requestHead struct {
	callHead
	Method    string          `json:"method"`
	Handshake json.RawMessage `json:"handshake"`
	Program   *program        `json:"program,omitempty"`
}

// errUndelivered has the code by which the SDK knows that only one request has failed, and not the connection.
var errUndelivered = &jsonrpc.Error{Code: -32005}

// An undelivered is a failure of one request.
type undelivered struct{ failure *tool.Error }

func (u undelivered) Error() string   { return u.failure.Message }
func (u undelivered) Unwrap() []error { return []error{u.failure, errUndelivered} }

func (c *connection) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *connection) SessionID() string                               { return "" }

func (c *connection) Close() error {
	c.end()
	c.instance.listeners.CompareAndDelete(c.server.target, c)
	if c.server.program != nil && c.instance.tap == nil {
		c.instance.close()
	}
	return nil
}

func (c *connection) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.life.Done():
		return nil, io.EOF
	}
}

func (c *connection) receive(message jsonrpc.Message) {
	select {
	case c.incoming <- message:
	case <-c.life.Done():
	}
}

// Write returns once a request has its response.
func (c *connection) Write(ctx context.Context, message jsonrpc.Message) error {
	switch message := message.(type) {
	case *jsonrpc.Response:
		if waiting, ok := c.asked.LoadAndDelete(message.ID); ok {
			waiting.(chan *jsonrpc.Response) <- message
		}
	case *jsonrpc.Request:
		if !message.IsCall() {
			return nil
		}
		response, failure := c.exchange(ctx, message)
		if failure != nil {
			return undelivered{failure}
		}
		response.ID = message.ID
		c.receive(response)
	}
	return nil
}

func (c *connection) exchange(ctx context.Context, request *jsonrpc.Request) (*jsonrpc.Response, *tool.Error) {
	switch request.Method {
	case "server/discover":
		// The client then speaks the revisions before 2026, which both versions of the SDK know.
		return &jsonrpc.Response{Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Method not found"}}, nil
	case "initialize":
		c.handshake = request.Params
	}
	in, call := c.instance, callIn(ctx)
	limits := in.spec.Config.Limits
	head := requestHead{
		callHead: callHead{Op: "mcp", Target: c.server.target, Caller: tool.CallerFrom(ctx)},
		Method:   request.Method, Handshake: c.handshake, Program: c.server.programFor(in.guard),
	}
	job := sandbox.Job{Subject: request.Method, Input: request.Params, Timeout: limits.Timeout, CPU: limits.CPU}
	if request.Method != "tools/call" {
		call = nil
	} else if call != nil {
		job = call.job(ctx, call.call, request.Params, call.active)
		// The client keeps the time, since it stops the clock while a person is asked.
		job.Timeout = math.MaxInt64
		if call.active != nil {
			head.Fixed = call.active.Fixed
		}
	}
	job.Head, _ = json.Marshal(&head) // it has text, and JSON that the SDK wrote

	outcome := in.do(context.WithValue(ctx, connectionKey{}, c), job)
	response, failure := in.responseIn(outcome)
	if call != nil {
		call.outcome = sandbox.Outcome{Worker: outcome.Worker, Denials: append(call.outcome.Denials, outcome.Denials...)}
	} else if failure != nil {
		failure = in.explainRequest(request.Method, failure, outcome.Worker)
	}
	return response, failure
}

func (in *instance) responseIn(outcome sandbox.Outcome) (*jsonrpc.Response, *tool.Error) {
	if outcome.Failure != nil {
		return nil, outcome.Failure
	}
	body := in.latestBundle().Relocate(outcome.Body)
	// The client redacts what it has decoded, but knows nothing of a replay's stand-ins.
	if in.tap != nil {
		body = in.guard.Redact(body)
	}
	message, err := jsonrpc.DecodeMessage(body)
	response, ok := message.(*jsonrpc.Response)
	if err != nil || !ok {
		return nil, tool.Errorf(tool.ToolError, "the server's answer is not a response of JSON-RPC")
	}
	return response, nil
}

// explainRequest adds the place in the source. A server that fails to start has often been denied something, so it adds that too.
func (in *instance) explainRequest(method string, failure *tool.Error, worker *sandbox.Worker) *tool.Error {
	message := failure.Message
	if problem := in.bundleOf(worker).Problem(message, failure.Stack); problem.File != "" && !strings.HasPrefix(problem.File, "missing:") {
		message = fmt.Sprintf("%s (%s:%d)", message, problem.File, problem.Line)
	}
	if method == "initialize" && worker != nil {
		message = withDenials(message, slices.DeleteFunc(worker.Session().BackgroundDenials(), in.isPackageProbe))
	}
	return &tool.Error{Code: failure.Code, Message: in.redact(message), Cause: failure.Cause}
}

type connectionKey struct{}

// A workerClient takes the messages of a worker's servers to their connections. It is a [hostapi.MCPClient].
type workerClient struct {
	*instance
	// parted is set where the worker serves only some of a connection's callers, whose affairs the others must not hear of.
	parted bool
}

// partedKey marks the context of a pool whose workers are parted.
type partedKey struct{}

func (w workerClient) connection(call context.Context, server string) *connection {
	if call != nil {
		if c, ok := call.Value(connectionKey{}).(*connection); ok && c.server.target == server {
			return c
		}
	}
	if c, ok := w.listeners.Load(server); ok && !w.parted {
		return c.(*connection)
	}
	return nil
}

func (w workerClient) Notify(call context.Context, m hostapi.Message) {
	if c := w.connection(call, m.Server); c != nil {
		c.receive(&jsonrpc.Request{Method: m.Method, Params: m.Params, Extra: call})
	}
}

func (w workerClient) Request(ctx, call context.Context, m hostapi.Message) (json.RawMessage, error) {
	c := w.connection(call, m.Server)
	if c == nil {
		return nil, errors.New("there is no client to ask")
	}
	id, _ := jsonrpc.MakeID(fmt.Sprint(c.lastAsked.Add(1))) // it takes any text
	answered := make(chan *jsonrpc.Response, 1)
	c.asked.Store(id, answered)
	defer c.asked.Delete(id)
	c.receive(&jsonrpc.Request{ID: id, Method: m.Method, Params: m.Params, Extra: call})
	select {
	case response := <-answered:
		// The worker has the server's own id, and a recording must not depend on this one.
		return jsonrpc.EncodeMessage(&jsonrpc.Response{Result: response.Result, Error: response.Error})
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.life.Done():
		return nil, mcp.ErrConnectionClosed
	}
}

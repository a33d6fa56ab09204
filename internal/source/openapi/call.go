package openapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/tool"
)

// Style is the [tool.Origin.Style] of an operation.
const Style = "openapi"

// Tools makes the operations' tools, under their own names. g has the server's grants, and isUpload says that a tenant
// wrote them. Nothing needs closing, since idle connections end by themselves.
func (api *API) Tools(server config.Server, g *guard.Guard, isUpload bool) ([]tool.Tool, error) {
	c := newClient(server, g, isUpload)
	tools := make([]tool.Tool, len(api.Operations))
	for i, op := range api.Operations {
		if server.URL == "" && !strings.HasPrefix(op.Server, "http://") && !strings.HasPrefix(op.Server, "https://") {
			return nil, fmt.Errorf("%s gives no full address for %s. Set the server's url", server.OpenAPI, op.Name)
		}
		tools[i] = tool.Tool{
			Name: op.Name, Title: op.Title, Description: op.Description, InputSchema: op.InputSchema, FullSchema: op.FullSchema,
			Annotations: tool.Annotations{ReadOnly: op.readsOnly(), Idempotent: op.Method == http.MethodPut || op.Method == http.MethodDelete},
			Origin:      tool.Origin{Style: Style},
			Run:         func(ctx context.Context, call tool.Call) (tool.Result, error) { return c.run(ctx, op, call) },
		}
	}
	return tools, nil
}

// A client sends one server's requests. It asks the host for them as a worker would.
type client struct {
	// expanded is server with its variables filled in, and placeholders for its secrets.
	server, expanded config.Server
	fixed            map[string]bool
	guard            *guard.Guard
	session          *hostapi.Session
	isUpload         bool
}

func newClient(server config.Server, g *guard.Guard, isUpload bool) *client {
	return &client{server, server.Expand(g.Env()), fixedParameters(server), g, hostapi.NewSession(g), isUpload}
}

// Close implements [replay.Worker].
func (c *client) Close() { c.session.Close() }

// run makes a call, which its context may want recorded or replayed.
func (c *client) run(ctx context.Context, op *Operation, call tool.Call) (tool.Result, error) {
	if own := c.guard.For(ctx); own != c.guard {
		defer own.Lend(ctx)()
		c = new(*c)
		c.guard = own
	}
	active := replay.ActiveCall{End: func(tool.Result, *tool.Error) {}}
	switch mode := replay.ModeOf(ctx); {
	case mode.Player != nil:
		sealed, open := mode.Player.Worker(c, func(secrets []string, _ hostapi.Tap) replay.Worker {
			sealed := newClient(c.server, c.guard.WithStandIns(secrets), c.isUpload)
			sealed.session.Seal()
			return sealed
		}).(*client)
		if !open {
			return tool.Result{}, tool.Errorf(tool.Unavailable, "%s has not started: the replay is over", call.Tool)
		}
		c = sealed
		active = mode.Player.Begin(call, replay.Environment{Guard: c.guard, CheckGrants: c.isUpload})
	case mode.Recorder != nil:
		active = mode.Recorder.Begin(ctx, call, replay.Environment{Guard: c.guard, CheckGrants: c.isUpload})
	}
	result, failure := c.call(ctx, op, call, active.Tap)
	if failure == nil {
		active.End(result, nil)
		return result, nil
	}
	failure.Message = c.redact(failure.Message)
	active.End(result, failure)
	return tool.Result{}, failure
}

func (c *client) call(ctx context.Context, op *Operation, call tool.Call, tap hostapi.Tap) (tool.Result, *tool.Error) {
	r, err := op.request(cmp.Or(c.expanded.URL, op.Server), c.expanded, c.fixed, call.Input)
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.InvalidInput, "%v", err)
	}
	x := exchange{c.session.NewScope(call.Tool).For(ctx).Under(c.guard), tap}
	stop := context.AfterFunc(ctx, func() { x.scope.End(true) })
	answer, err := x.send(r)
	stop()
	denials := x.scope.End(true)
	if err == nil {
		return c.result(call.Tool, answer)
	}
	failure := tool.Errorf(tool.Unavailable, "the request of %s to the server %s failed: %v", call.Tool, c.server.Name, err)
	cause, _ := errors.AsType[*hostapi.Error](err)
	switch {
	case cause != nil && cause.Code == hostapi.CodeDenied:
		if failure = (&tool.Error{Code: tool.Denied, Message: cause.Message}); len(denials) > 0 {
			failure.Grant = denials[0].Grant
		}
	case answer != nil:
		failure = tool.Errorf(tool.ToolError, "%s was answered with %s, but the body could not be read: %v", call.Tool, answer.status(), err)
	case errors.Is(ctx.Err(), context.Canceled):
		failure.Message = call.Tool + " was cancelled, and may have had effects"
	case !op.readsOnly():
		failure.Message += ". It may have had effects, and was not sent again"
	}
	failure.Cause = ctx.Err()
	return tool.Result{}, failure
}

func (c *client) redact(text string) string { return string(c.guard.Redact([]byte(text))) }

// An exchange is the requests of one call to the host. Its tap is nil unless it is recorded or replayed.
type exchange struct {
	scope *hostapi.Scope
	tap   hostapi.Tap
}

// send returns the response with an error too, if its head has come.
func (x exchange) send(r *request) (*response, error) {
	answer := new(response)
	body, err := x.ask("http.send", r, r.body, answer)
	if err != nil {
		return nil, err
	}
	answer.body = append(answer.body, body...)
	for finished := answer.Handle == 0; !finished && err == nil; {
		body, err = x.ask("http.read", map[string]any{"handle": answer.Handle, "whole": true}, nil, &finished)
		answer.body = append(answer.body, body...)
	}
	return answer, err
}

func (x exchange) ask(op string, args any, body []byte, into any) ([]byte, error) {
	asked := hostapi.Request{Op: op, Args: []byte(jsonvalue.Compact(args)), Body: body}
	serve := func() (a hostapi.Answer) {
		a.Value, a.Body, a.Failure = x.scope.Serve(op, asked.Args, body)
		return a
	}
	answers := make(chan hostapi.Answer, 1)
	if x.tap == nil {
		answers <- serve()
	} else {
		// Nothing else is asked meanwhile, so a replay has nothing to wait for.
		asked.Blocking = true
		x.tap.Pass(asked, serve, func(a hostapi.Answer) { answers <- a })
	}
	answer := <-answers
	if answer.Failure != nil {
		return nil, answer.Failure
	}
	return answer.Body, json.Unmarshal(answer.Value, into)
}

package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// A toolHost is what call, tools list and tools show need of a [toolrack.Rack], here or on a server.
type toolHost interface {
	Tools(context.Context) []tool.Tool
	Problems() []toolrack.Problem
	Engines() []toolrack.EngineChoice
	Do(context.Context, toolrack.Request) (tool.Result, error)
	Close() error
}

// reach returns the rack of a server or, if that is nil, opens the project's as [app.open] does.
func (a *app) reach(ctx context.Context, server *client, adjust func(*toolrack.Options)) (toolHost, error) {
	if server == nil {
		return a.open(ctx, adjust)
	}
	remote := &remoteRack{client: server}
	return remote, asFailure(server.do(ctx, http.MethodGet, "/v1/tools?inspect=true", nil, &remote.listing))
}

// reachFor is reach for the server that a command names.
func (a *app) reachFor(command *cobra.Command) (toolHost, error) {
	server, err := namedServer(command)
	if err != nil {
		return nil, err
	}
	return a.reach(command.Context(), server, nil)
}

// A remoteRack is a server's rack, as the token's holder sees it.
type remoteRack struct {
	client  *client
	listing rest.Listing
}

func (r *remoteRack) Tools(context.Context) []tool.Tool {
	tools := make([]tool.Tool, len(r.listing.Tools))
	for i, t := range r.listing.Tools {
		tools[i] = tool.Tool{
			Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.InputSchema, OutputSchema: t.OutputSchema,
			NeedsApproval: t.NeedsApproval, NeedsManager: t.NeedsManager, Idempotent: t.Idempotent, Annotations: t.Annotations, Origin: r.listing.Origins[t.Name],
		}
	}
	return tools
}

func (r *remoteRack) Problems() []toolrack.Problem { return r.listing.Problems }

func (r *remoteRack) Engines() []toolrack.EngineChoice { return r.listing.Engines }

func (r *remoteRack) Close() error { return nil }

// Do gives an approval in a second request, since a server takes nobody's word for one.
func (r *remoteRack) Do(ctx context.Context, request toolrack.Request) (tool.Result, error) {
	result, err := r.post(ctx, request)
	if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Approval != nil && request.Approved {
		request.Approval = failure.Approval.Token
		return r.post(ctx, request)
	}
	return result, err
}

func (r *remoteRack) post(ctx context.Context, request toolrack.Request) (result tool.Result, err error) {
	c := *r.client
	if request.Approval != "" {
		c.header = http.Header{"Toolrack-Approval": {request.Approval}}
	}
	err = c.send(ctx, http.MethodPost, pathf("/v1/tools/%s", request.Tool), "application/json", bytes.NewReader(request.Input), &result)
	problem, refused := errors.AsType[*rest.Problem](err)
	if err == nil {
		r.printLogs(ctx, request.Tool, result.ID)
	}
	if !refused {
		return result, err
	}
	failure := failureOf(problem)
	if problem.Approval != "" {
		failure.Approval = &tool.Approval{Question: fmt.Sprintf("Run %s with %s on %s?", request.Tool, jsonvalue.Legible(request.Input), c.base), Token: problem.Approval}
	} else if problem.ID != "" {
		failure.Stack = printable(r.printLogs(ctx, request.Tool, problem.ID).Stack)
	}
	return result, failure
}

// printLogs shows what a call printed, as it would be shown locally, and returns all that the audit log kept beside that.
func (r *remoteRack) printLogs(ctx context.Context, name, id string) (kept audit.Details) {
	_ = r.client.do(ctx, http.MethodGet, pathf("/v1/calls/%s", id), nil, &kept) // The outcome stands without its details.
	log := slog.New(&lineHandler{out: os.Stderr}).With("tool", name, "id", id)
	if kept.EarlierLogs > 0 {
		log.InfoContext(ctx, "("+count(kept.EarlierLogs, "earlier line")+" not kept)")
	}
	for _, entry := range kept.Logs {
		log.Log(ctx, entry.Severity(), entry.Text)
	}
	return kept
}

// asFailure gives a server's refusal the form that it has locally, and leaves any other error as it is.
func asFailure(err error) error {
	if problem, ok := errors.AsType[*rest.Problem](err); ok {
		return failureOf(problem)
	}
	return err
}

func failureOf(problem *rest.Problem) *tool.Error {
	return &tool.Error{Code: problem.Code, Message: problem.Detail, CallID: problem.ID, Notices: problem.Notices, Cause: problem}
}

// problemOf keeps all that a server said of a failure, except the approval, which is never printed.
func problemOf(failure *tool.Error) *rest.Problem {
	sent, ok := errors.AsType[*rest.Problem](failure)
	if !ok {
		return rest.ProblemOf(failure)
	}
	problem := *sent
	problem.Detail, problem.Approval = failure.Message, ""
	return &problem
}

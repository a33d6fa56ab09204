package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/team/durable"
	"github.com/toolrack/toolrack/tool"
)

const (
	respondAsync = "respond-async"
	mostKeyBytes = 255
)

// Accepted is the answer to a call that will be run later.
type Accepted struct {
	ID string `json:"id" doc:"The call, at /v1/calls/{id}."`
}

// A callResponse has as its body a [tool.Result], or [Accepted].
type callResponse struct {
	Status   int
	Location string `header:"Location"`
	Applied  string `header:"Preference-Applied"`
	Replayed string `header:"Idempotent-Replayed"`
	Body     any
}

// Durability has the headers that make a call durable. It is exported so that huma reads it where it is embedded.
type Durability struct {
	Prefer string `header:"Prefer" doc:"respond-async has the call stored, and answered with 202 before it runs."`
	Key    string `header:"Idempotency-Key" doc:"The caller's later requests with the same key get this call's outcome, and run nothing."`
}

// read takes the headers afresh, since huma sees only the first line of each.
func (d *Durability) read(ctx huma.Context) {
	d.Prefer = ""
	ctx.EachHeader(func(name, value string) {
		if !strings.EqualFold(name, "Prefer") {
			return
		}
		for preference := range strings.SplitSeq(value, ",") {
			if word, _, _ := strings.Cut(preference, ";"); strings.EqualFold(strings.TrimSpace(word), respondAsync) {
				d.Prefer = respondAsync
			}
		}
	})
}

// call makes a call in the way that its headers ask for.
func (a *api) call(ctx context.Context, request core.Request, d Durability) (*callResponse, error) {
	async := d.Prefer == respondAsync
	switch {
	case d.Key == "" && (!async || a.Durable == nil):
		result, err := a.Core.Call(ctx, request)
		return &callResponse{Status: http.StatusOK, Body: &result}, err
	case a.Durable == nil:
		return nil, tool.Errorf(tool.InvalidInput, "Idempotency-Key needs a database, and this server has none. Nothing has run")
	case len(d.Key) > mostKeyBytes:
		return nil, tool.Errorf(tool.InvalidInput, "Idempotency-Key: expected at most %d bytes, not %d", mostKeyBytes, len(d.Key))
	}
	call, repeated, err := a.Durable.Do(ctx, durable.Request{Request: request, Key: d.Key, Async: async})
	answer := &callResponse{Status: http.StatusOK, Body: call.Result}
	if repeated {
		answer.Replayed = "true"
	}
	switch {
	case err != nil:
		return nil, err
	case async:
		answer.Status, answer.Body = http.StatusAccepted, Accepted{call.ID}
		answer.Location, answer.Applied = "/v1/calls/"+call.ID, respondAsync
	case call.Removed:
		problem := NewProblem(http.StatusGone, tool.NotFound, "the call with this Idempotency-Key has ended, and its outcome has made room for newer ones")
		problem.ID = call.ID
		return nil, problem
	case call.Failure != nil && repeated:
		// To wait and repeat the request would give this same failure.
		return nil, huma.ErrorWithHeaders(ProblemOf(call.Failure), http.Header{"Idempotent-Replayed": {"true"}})
	case call.Failure != nil:
		return nil, call.Failure
	}
	return answer, nil
}

// describeCall says what the body of a [callResponse] is.
func (a *api) describeCall(operation *huma.Operation) {
	content := func(t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{"application/json": {Schema: a.huma.OpenAPI().Components.Schemas.Schema(t, true, "")}}
	}
	operation.Responses["200"] = &huma.Response{Description: "OK", Content: content(reflect.TypeFor[tool.Result]())}
	operation.Responses["202"] = &huma.Response{Description: "The call is stored.", Content: content(reflect.TypeFor[Accepted]())}
}

// Standing is how far a call has come, and what a durable call keeps beyond its entry in the audit log.
type Standing struct {
	State       durable.State     `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Progress    *tool.Progress    `json:"progress,omitempty"`
	Data        json.RawMessage   `json:"data,omitempty"`
	Attachments []tool.Attachment `json:"attachments,omitempty"`
	Approval    string            `json:"approval,omitempty" doc:"As in a 428, for a tool that asked only once it was run."`
}

// wholeCall lays what is kept of a durable call over its entry in the audit log. Either may be missing.
func (a *api) wholeCall(ctx context.Context, id string) (WholeCall, error) {
	kept, err := a.Durable.Get(ctx, id)
	if err != nil && tool.AsError(err).Code != tool.NotFound {
		return WholeCall{}, err
	}
	isDurable := err == nil
	entry := audit.Call{ID: id, Time: kept.Created, Tenant: kept.Caller.Tenant, User: kept.Caller.User, Agent: kept.Caller.Agent, Tool: kept.Tool}
	if !isDurable || kept.State.Ended() {
		if logged, err := a.Audit.Call(ctx, id); err == nil {
			entry = logged
		} else if !isDurable || tool.AsError(err).Code != tool.NotFound {
			return WholeCall{}, err
		}
	}
	whole := WholeCall{Call: entry, Input: asValue(entry.Input), Result: asValue(entry.Result)}
	whole.State, whole.Progress = kept.State, kept.Progress
	switch failure := kept.Failure; {
	case !isDurable && entry.Code == "":
		whole.State = durable.Succeeded
	case !isDurable:
		whole.State = durable.Failed
	case failure != nil:
		whole.Code, whole.Message, whole.Notices, whole.Result = failure.Code, failure.Message, failure.Notices, nil
		if failure.Approval != nil {
			whole.Approval = failure.Approval.Token
		}
	case !kept.Removed:
		result := kept.Result
		whole.Code, whole.Message = "", ""
		whole.Result, whole.Data, whole.Attachments, whole.Notices = result.Value, result.Data, result.Attachments, result.Notices
	}
	return whole, nil
}

func (a *api) durableRoutes() {
	cancel := func(ctx context.Context, in *struct {
		ID string `path:"call"`
	}) (*response[WholeCall], error) {
		// A call that is only in the audit log has ended, and is answered as any other that has.
		if _, err := a.Durable.Cancel(ctx, in.ID); err != nil && tool.AsError(err).Code != tool.NotFound {
			return nil, err
		}
		return respond(a.wholeCall(ctx, in.ID))
	}
	route(a, tool.RoleCaller, op("POST /v1/calls/{call}/cancel", "cancelCall", "Cancel a durable call"), cancel)
	route(a, tool.RoleCaller, op("DELETE /v1/calls/{call}", "deleteCall", "Cancel a durable call, which stays in the log"), cancel)
}

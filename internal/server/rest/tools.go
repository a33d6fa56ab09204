package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const callPath = "/v1/tools/{name}"

// A Listing is the tools that a caller may call.
type Listing struct {
	Tools []Listed `json:"tools" nullable:"false"`
	Inspection
}

// Listed is what a caller is told of a tool.
type Listed struct {
	Name          string           `json:"name"`
	Title         string           `json:"title,omitempty"`
	Description   string           `json:"description"`
	InputSchema   json.RawMessage  `json:"inputSchema"`
	OutputSchema  json.RawMessage  `json:"outputSchema,omitempty"`
	NeedsApproval bool             `json:"needsApproval,omitempty"`
	NeedsManager  bool             `json:"needsManager,omitempty" doc:"The approval that it needs is a manager's."`
	Idempotent    bool             `json:"idempotent,omitempty"`
	Annotations   tool.Annotations `json:"annotations,omitzero" required:"false"`
}

// Describe gives a tool as it is listed.
func Describe(t tool.Tool) Listed {
	return Listed{t.Name, t.Title, t.Description, t.InputSchema, t.OutputSchema, t.AlwaysAsks(), t.NeedsManager, t.Idempotent, t.Hints()}
}

func (a *api) toolRoutes() {
	route(a, tool.RoleCaller, op("GET /v1/tools", "listTools", "List the tools"),
		func(ctx context.Context, request *listRequest) (*response[Listing], error) {
			entries := a.Core.List(ctx)
			tools := make([]Listed, len(entries))
			for i, entry := range entries {
				tools[i] = Describe(entry.Tool)
			}
			listing := Listing{Tools: tools}
			if request.Inspect {
				listing.Inspection = a.inspect(ctx, entries)
			}
			return respond(listing, nil)
		})

	route(a, tool.RoleCaller, op("POST "+callPath, "callTool", "Call a tool"),
		func(ctx context.Context, request *callRequest) (*callResponse, error) {
			input, err := request.input()
			if err != nil {
				return nil, err
			}
			return a.call(ctx, core.Request{Tool: request.Name, Input: input, Approval: request.Approval}, request.Durability)
		})
	a.describeCall(a.huma.OpenAPI().Paths[callPath].Post)
	// This is added afterwards so that huma documents the body, and leaves the reading of it alone.
	a.huma.OpenAPI().Paths[callPath].Post.RequestBody = &huma.RequestBody{
		Description: "The tool's input.",
		Content:     map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{Type: huma.TypeObject}}},
	}

	route(a, tool.RoleCaller, op("GET /v1/results/{id}", "getResult", "Get the whole of a result that was cut for a model"),
		func(ctx context.Context, request *keptRequest) (*keptResponse, error) {
			kept, err := a.Core.Kept(ctx, request.ID)
			if err != nil {
				return nil, err
			}
			return &keptResponse{kept.MediaType, "attachment", "nosniff", []byte(kept.Content)}, nil
		})
	a.huma.OpenAPI().Paths["/v1/results/{id}"].Get.Responses["200"].Content = map[string]*huma.MediaType{"*/*": {}}
}

type keptRequest struct {
	ID string `path:"id" doc:"What follows toolrack://results/ in the address that the model was given."`
}

// A keptResponse is a download, so that a browser never runs a tool's HTML as a page of this server.
type keptResponse struct {
	MediaType   string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Sniffing    string `header:"X-Content-Type-Options"`
	Body        []byte
}

// A callRequest keeps its body as bytes: decoding it here would round big numbers, and check it a second time.
type callRequest struct {
	Name     string `path:"name" doc:"The tool's listed name."`
	Approval string `header:"Toolrack-Approval" doc:"The approval of an earlier 428 to the same call, once a person has agreed."`
	Durability
	body io.Reader
}

// Resolve is called by huma before the handler.
func (r *callRequest) Resolve(ctx huma.Context) []error {
	r.body = ctx.BodyReader()
	if r.Prefer != "" {
		r.read(ctx)
	}
	return nil
}

func (r *callRequest) input() (json.RawMessage, error) {
	body, err := io.ReadAll(r.body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, TooLarge(tooLarge.Limit)
	}
	if err != nil {
		return nil, NewProblem(http.StatusBadRequest, tool.InvalidInput, "reading the request: "+err.Error())
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

// Package rest offers the catalogue as a JSON API, described by an OpenAPI document.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// HealthPath is the one route that needs no token.
const HealthPath = "/healthz"

const callPath = "/v1/tools/{name}"

// A Listing is the tools that a caller may call.
type Listing struct {
	Tools []Listed `json:"tools" nullable:"false"`
}

// Listed is what a caller is told of a tool.
type Listed struct {
	Name          string          `json:"name"`
	Description   string          `json:"description"`
	InputSchema   json.RawMessage `json:"inputSchema"`
	OutputSchema  json.RawMessage `json:"outputSchema,omitempty"`
	NeedsApproval bool            `json:"needsApproval,omitempty"`
}

// Describe gives a tool as it is listed.
func Describe(t tool.Tool) Listed {
	return Listed{t.Name, t.Description, t.InputSchema, t.OutputSchema, t.NeedsApproval}
}

type health struct {
	Status string `json:"status" enum:"ok"`
}

type response[T any] struct{ Body T }

// New returns the API of catalogue. Its caller checks tokens and limits bodies.
func New(catalogue *core.Core, version string) http.Handler {
	mux := http.NewServeMux()
	api := humago.New(mux, config(version))

	huma.Register(api, operation(api, huma.Operation{
		OperationID: "health", Method: http.MethodGet, Path: HealthPath, Summary: "Tell whether the server is running",
		Security: []map[string][]string{{}},
	}), func(context.Context, *struct{}) (*response[health], error) {
		return &response[health]{health{"ok"}}, nil
	})

	huma.Register(api, operation(api, huma.Operation{
		OperationID: "listTools", Method: http.MethodGet, Path: "/v1/tools", Summary: "List the tools",
	}), func(ctx context.Context, _ *struct{}) (*response[Listing], error) {
		entries := catalogue.List(ctx)
		tools := make([]Listed, len(entries))
		for i, entry := range entries {
			tools[i] = Describe(entry.Tool)
		}
		return &response[Listing]{Listing{tools}}, nil
	})

	huma.Register(api, operation(api, huma.Operation{
		OperationID: "callTool", Method: http.MethodPost, Path: callPath, Summary: "Call a tool",
	}), func(ctx context.Context, request *callRequest) (*response[tool.Result], error) {
		input, err := request.input()
		if err != nil {
			return nil, err
		}
		result, err := catalogue.Call(ctx, core.Request{Tool: request.Name, Input: input, Approval: request.Approval})
		if err != nil {
			return nil, refusal(err)
		}
		return &response[tool.Result]{result}, nil
	})
	// This is added afterwards so that huma documents the body, and leaves the reading of it alone.
	api.OpenAPI().Paths[callPath].Post.RequestBody = &huma.RequestBody{
		Description: "The tool's input.",
		Content:     map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{Type: huma.TypeObject}}},
	}

	huma.Register(api, operation(api, huma.Operation{
		OperationID: "getResult", Method: http.MethodGet, Path: "/v1/results/{id}", Summary: "Get the whole of a result that was cut for a model",
	}), func(ctx context.Context, request *keptRequest) (*keptResponse, error) {
		kept, err := catalogue.Kept(ctx, request.ID)
		if err != nil {
			return nil, refusal(err)
		}
		return &keptResponse{kept.MediaType, "attachment", "nosniff", []byte(kept.Content)}, nil
	})
	api.OpenAPI().Paths["/v1/results/{id}"].Get.Responses["200"].Content = map[string]*huma.MediaType{"*/*": {}}

	fixed := sync.OnceValues(api.OpenAPI().MarshalJSON)
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		body, err := fixed()
		if err == nil {
			body, err = document(r.Context(), catalogue, body)
		}
		if err != nil {
			NewProblem(http.StatusInternalServerError, tool.Unavailable, "writing the document: "+err.Error()).Write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Write(body) //nolint:errcheck // A client that has left cannot be told.
	})

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { noRoute(mux, w, r) })
	return mux
}

// noRoute answers with a problem where the mux would answer in plain text.
func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	status := http.StatusNotFound
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			status = http.StatusMethodNotAllowed
			w.Header().Add("Allow", method)
		}
	}
	detail := fmt.Sprintf("there is no route %s %s. The routes are in /openapi.json", r.Method, r.URL.Path)
	NewProblem(status, tool.NotFound, detail).Write(w)
}

func config(version string) huma.Config {
	config := huma.DefaultConfig("toolrack", version)
	// Huma's page of docs loads scripts from another site, and its hooks add a $schema member to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.OpenAPIPath = ""
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	return config
}

// operation documents that an operation fails with a [Problem].
func operation(api huma.API, op huma.Operation) huma.Operation {
	schema := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Problem](), true, "")
	op.Responses = map[string]*huma.Response{
		"default": {Description: "A failure.", Content: map[string]*huma.MediaType{problemType: {Schema: schema}}},
	}
	return op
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
	body     io.Reader
}

// Resolve is called by huma before the handler.
func (r *callRequest) Resolve(ctx huma.Context) []error {
	r.body = ctx.BodyReader()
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

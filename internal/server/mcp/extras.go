package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

var private = mcp.Cacheable{CacheScope: "private"}

// definitions lists the caller's prompts, resources or templates.
func definitions[T any](ctx context.Context, s *Server, sort core.Sort) []*T {
	list := []*T{}
	for _, extra := range s.core.ListExtras(ctx, sort) {
		if definition := new(T); json.Unmarshal(extra.Definition, definition) == nil {
			list = append(list, definition)
		}
	}
	return list
}

// A forwarded is a client's request about a prompt or resource of a mounted server.
type forwarded struct {
	request request
	method  string
	sort    core.Sort
	address string
	// params are all that the server is sent. The client's _meta is not among them.
	params any
	state  string
	given  mcp.InputResponseMap
}

// forward decodes the server's answer into result, unless it returns a question for the client.
func (s *Server) forward(ctx context.Context, f forwarded, result any) (*pause, error) {
	input, _ := json.Marshal(f.params) // they came as JSON
	call := core.Request{Tool: f.method + " " + f.address, Input: input}
	ctx, done := serving(ctx, f.request, f.address, &call)
	defer done()
	extra, err := s.core.FindExtra(ctx, f.sort, f.address)
	if err != nil {
		return nil, err
	}
	run := func(ctx context.Context, call core.Request) answer {
		result, err := s.core.Forward(ctx, extra, f.method, call)
		return answer{Handout: core.Handout{Structured: result.Value}, err: err}
	}
	var a answer
	elicit, byResult := askingOf(ctx, f.request)
	switch {
	case f.state != "":
		if a.pause = s.rejoin(ctx, f.state, call); a.pause == nil {
			return nil, errNoLongerWaits
		}
	// Only a result that can carry a question may be paused.
	case elicit != nil || byResult && f.method != "completion/complete":
		a = s.callPausing(ctx, call, func(ctx context.Context, p *pausable, call core.Request) answer {
			return run(core.WithElicitor(ctx, p.elicit), call)
		})
	default:
		a = run(ctx, call)
	}
	if a, err = s.converse(ctx, a, f.given, elicit); err != nil || a.pause != nil || a.err != nil {
		return a.pause, errors.Join(err, a.err)
	}
	return nil, json.Unmarshal(a.Structured, result)
}

// refusal is a failure as a JSON-RPC error.
func refusal(err error) error {
	if worded, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return worded
	}
	failure := tool.AsError(err)
	if failure.Code == tool.NotFound || failure.Code == tool.InvalidInput {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: failure.Error()}
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: failure.Error()}
}

func (s *Server) getPrompt(ctx context.Context, request *mcp.GetPromptRequest) (mcp.Result, error) {
	p, result := request.Params, new(mcp.GetPromptResult)
	params := mcp.GetPromptParams{Name: p.Name, Arguments: p.Arguments}
	open, err := s.forward(ctx, forwarded{request, "prompts/get", core.Prompt, p.Name, params, p.RequestState, p.InputResponses}, result)
	if err != nil {
		return nil, refusal(err)
	}
	if open != nil {
		result.InputRequests, result.RequestState = open.forms, open.state
	}
	return result, nil
}

func (s *Server) readMounted(ctx context.Context, request *mcp.ReadResourceRequest) (mcp.Result, error) {
	p, result := request.Params, new(mcp.ReadResourceResult)
	params := mcp.ReadResourceParams{URI: p.URI}
	open, err := s.forward(ctx, forwarded{request, "resources/read", core.Resource, p.URI, params, p.RequestState, p.InputResponses}, result)
	if err != nil {
		return nil, resourceRefusal(p.URI, err)
	}
	if result.Cacheable = private; open != nil {
		result.InputRequests, result.RequestState = open.forms, open.state
	}
	return result, nil
}

func resourceRefusal(uri string, err error) error {
	if tool.AsError(err).Code == tool.NotFound {
		return mcp.ResourceNotFoundError(uri)
	}
	return refusal(err)
}

func (s *Server) complete(ctx context.Context, request *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	p, result := request.Params, new(mcp.CompleteResult)
	f := forwarded{request: request, method: "completion/complete", sort: core.Prompt, address: p.Ref.Name}
	f.params = mcp.CompleteParams{Ref: p.Ref, Argument: p.Argument, Context: p.Context}
	if p.Ref.Type == "ref/resource" {
		if f.sort, f.address = core.Template, p.Ref.URI; p.Ref.URI == resultTemplate.URITemplate {
			return result, nil
		}
	}
	if _, err := s.forward(ctx, f, result); err != nil {
		return nil, refusal(err)
	}
	return result, nil
}

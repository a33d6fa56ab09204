package mcp

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// approvalKey names the one question of an input_required result.
const approvalKey = "approval"

// repliesKey holds, in a context, another that ends when the client can send no more.
type repliesKey struct{}

// canAsk reports whether a client shows forms. One that names no mode does.
func canAsk(capabilities *mcp.ClientCapabilities) bool {
	return capabilities != nil && capabilities.Elicitation != nil &&
		(capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil)
}

// form has no fields: accepting it is the approval.
func form(approval *tool.Approval) *mcp.ElicitParams {
	return &mcp.ElicitParams{Mode: "form", Message: approval.Question, RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
}

func inputRequired(approval *tool.Approval) mcp.Result {
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{approvalKey: form(approval)}, RequestState: approval.Token}
}

// callAsking runs a call, and has the client's person approve it where that is needed and the client can ask.
func (s *Server) callAsking(ctx context.Context, request *mcp.CallToolRequest, entry *core.Entry, call core.Request) (mcp.Result, error) {
	state := request.Params.RequestState
	elicit := elicitorOf(ctx, request)
	asksByResult := ctx.Value(oldClientKey{}) == nil && elicit == nil && canAsk(request.ClientCapabilities())
	// A request with a state is never a new script.
	if entry.Nests() && (asksByResult || state != "") {
		return s.callPausing(ctx, request, entry, call), nil
	}
	if state != "" && !s.core.Issued(state) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the requestState was not issued by this server. Call again without it"}
	}
	if elicit != nil && entry.Nests() {
		ctx = core.WithAsker(ctx, func(ctx context.Context, approval *tool.Approval) (bool, error) {
			reply, err := s.elicit(ctx, elicit, approval)
			return err == nil && reply.Action == "accept", err
		})
	}
	var a answer
	if reply, ok := request.Params.InputResponses[approvalKey].(*mcp.ElicitResult); ok && state != "" {
		a = s.callAfter(ctx, entry, call, reply, state)
	} else if asked, ok := ctx.Value(askedKey{}).(askedFunc); ok && asked(request.ID) != nil {
		a = *asked(request.ID)
	} else {
		a = s.call(ctx, entry, call)
	}
	switch {
	case a.approval == nil:
	case elicit != nil:
		if reply, err := s.elicit(ctx, elicit, a.approval); err == nil {
			a = s.callAfter(ctx, entry, call, reply, a.approval.Token)
		}
	case asksByResult:
		return inputRequired(a.approval), nil
	}
	return a.forSDK(request.ProtocolVersion()), nil
}

// An elicitor sends a client a form while its call is open.
type elicitor func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)

// elicitorOf gives nil unless the client is of an older revision, and shows forms.
func elicitorOf(ctx context.Context, request *mcp.CallToolRequest) elicitor {
	old, _ := ctx.Value(oldClientKey{}).(*oldClient)
	switch {
	case old != nil && old.streamed && old.session.asks():
		return old.elicit
	case old == nil && canAsk(request.ClientCapabilities()) && request.ProtocolVersion() < statelessRevision:
		return request.Session.Elicit
	}
	return nil
}

// elicit asks a client, and waits for its person.
func (s *Server) elicit(ctx context.Context, ask elicitor, approval *tool.Approval) (*mcp.ElicitResult, error) {
	waiting, cancel := context.WithTimeout(ctx, core.ApprovalLifetime)
	defer cancel()
	defer context.AfterFunc(s.listening, cancel)()
	if replies, ok := ctx.Value(repliesKey{}).(context.Context); ok {
		defer context.AfterFunc(replies, cancel)()
	}
	return ask(waiting, form(approval))
}

func (s *Server) callAfter(ctx context.Context, entry *core.Entry, call core.Request, reply *mcp.ElicitResult, token string) answer {
	if reply.Action != "accept" {
		return answer{Handout: s.core.ForModel(ctx, entry, tool.Result{}, s.core.Decline(ctx, entry.Name, token))}
	}
	call.Approval = token
	return s.call(ctx, entry, call)
}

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

// callAsking runs a call, and puts to the client's person what needs one: its approval, and the questions that it asks.
func (s *Server) callAsking(ctx context.Context, request *mcp.CallToolRequest, entry *core.Entry, call core.Request) (mcp.Result, error) {
	state, given := request.Params.RequestState, request.Params.InputResponses
	elicit, byResult := askingOf(ctx, request)
	var a answer
	switch {
	// A request with such a state is never a new call.
	case isForm(state):
		if a.pause = s.rejoin(ctx, state, call); a.pause == nil {
			return nil, errNoLongerWaits
		}
	case entry.Nests() && state != "":
		if a.pause = s.rejoin(ctx, state, call); a.pause == nil {
			gone := tool.Errorf(tool.Unavailable, "the script no longer waits at this server, and was not run again. "+
				"The call that it asked about has not run because of this answer, but its earlier calls have. Check their effects")
			a.Handout = s.core.ForModel(ctx, entry, tool.Result{}, gone)
		}
	case entry.Nests() && (byResult || elicit != nil):
		given = nil // Nothing is approved before it has been asked.
		a = s.callPausing(ctx, call, func(ctx context.Context, p *pausable, call core.Request) answer {
			return s.call(core.WithAsker(ctx, p.approve), entry, call)
		})
	case state != "" && !isLink(state) && !s.core.Issued(state):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the requestState was not issued by this server. Call again without it"}
	default:
		var asking mcp.Result
		if a, asking = s.callLinking(ctx, request, entry, call); asking != nil {
			return asking, nil
		}
		if a.approval != nil && byResult {
			return inputRequired(a.approval), nil
		}
		if state != "" {
			given = nil // They answered the approval or the link.
		}
	}
	a, err := s.converse(ctx, a, given, elicit)
	if err != nil {
		return nil, err
	}
	if a.pause != nil {
		return &mcp.CallToolResult{InputRequests: a.pause.forms, RequestState: a.pause.state}, nil
	}
	return a.forSDK(request.ProtocolVersion()), nil
}

// callApproved runs a call with the approval that its request brings, or that its client gives while the request is open.
func (s *Server) callApproved(ctx context.Context, request *mcp.CallToolRequest, entry *core.Entry, call core.Request) (a answer) {
	elicit, byResult := askingOf(ctx, request)
	run := func() answer { return s.callUntilAsked(ctx, entry, call, elicit != nil || byResult) }
	runAfter := func(reply *mcp.ElicitResult, token string) answer {
		if reply.Action != "accept" {
			return answer{Handout: s.core.ForModel(ctx, entry, tool.Result{}, s.core.Decline(ctx, entry.Name, token))}
		}
		call.Approval = token
		return run()
	}
	state := request.Params.RequestState
	if reply, ok := request.Params.InputResponses[approvalKey].(*mcp.ElicitResult); ok && state != "" {
		a = runAfter(reply, state)
	} else if asked, ok := ctx.Value(askedKey{}).(askedFunc); ok && asked(request.ID) != nil {
		a = *asked(request.ID)
	} else {
		a = run()
	}
	if a.approval != nil && elicit != nil {
		if reply, ok := s.elicit(ctx, elicit, form(a.approval)); ok {
			a = runAfter(reply, a.approval.Token)
		}
	}
	return a
}

// callUntilAsked is [Server.call], except that it returns at a mounted server's first question, if the client asks its person.
func (s *Server) callUntilAsked(ctx context.Context, entry *core.Entry, call core.Request, asks bool) answer {
	if call.ByLink = !asks; !asks || !entry.Mounted() {
		return s.call(ctx, entry, call)
	}
	return s.callPausing(ctx, call, func(ctx context.Context, p *pausable, call core.Request) answer {
		return s.call(core.WithElicitor(ctx, p.elicit), entry, call)
	})
}

// An elicitor sends a client a form while its call is open.
type elicitor func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)

// askingOf says how a client that shows forms is sent one: by elicit under the older revisions, and as a result under the newest.
func askingOf(ctx context.Context, r request) (elicit elicitor, byResult bool) {
	switch old, _ := ctx.Value(oldClientKey{}).(*oldClient); {
	case old != nil && old.streamed && old.session.asks():
		return old.elicit, false
	case old != nil || !canAsk(r.ClientCapabilities()):
		return nil, false
	case r.ProtocolVersion() < statelessRevision:
		return r.GetSession().(*mcp.ServerSession).Elicit, false
	}
	return nil, true
}

// elicit asks a client, and waits for its person.
func (s *Server) elicit(ctx context.Context, ask elicitor, form *mcp.ElicitParams) (_ *mcp.ElicitResult, answered bool) {
	waiting, stop := s.awaitingPerson(ctx)
	defer stop()
	reply, err := ask(waiting, form)
	return reply, err == nil
}

// awaitingPerson returns a context that ends when it is too late for an answer, or none can come.
func (s *Server) awaitingPerson(ctx context.Context) (context.Context, context.CancelFunc) {
	waiting, cancel := context.WithTimeout(ctx, core.ApprovalLifetime)
	waiting, stopListening := until(waiting, s.listening)
	stopReplies := func() {}
	if replies, ok := ctx.Value(repliesKey{}).(context.Context); ok {
		waiting, stopReplies = until(waiting, replies)
	}
	return waiting, func() { stopReplies(); stopListening(); cancel() }
}

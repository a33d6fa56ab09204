package mcp

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mostNoteBytes leaves room for the answers to an ordinary form.
const mostNoteBytes = 2 << 10

// A note is what an old client says about its session in a request of its own, which may reach another replica than the call did.
type note struct {
	Tenant, User, Session string
	// Cancel is the id of a request. End cancels them all.
	Cancel []byte  `json:",omitempty"`
	End    bool    `json:",omitempty"`
	Level  *string `json:",omitempty"`
	// Action and Content answer the elicitation whose id is Question.
	Question, Action string         `json:",omitempty"`
	Content          map[string]any `json:",omitempty"`
	// Watch and Unwatch are the URIs of resources.
	Watch, Unwatch string `json:",omitempty"`
}

// Link has s pass what it cannot act on alone to send, which hands it to every replica's [Server.Hear]. Call it before the first request.
func (s *Server) Link(send func(context.Context, []byte) error) { s.send = send }

// Hear takes what a replica has sent.
func (s *Server) Hear(body []byte) {
	var n note
	if json.Unmarshal(body, &n) == nil {
		s.apply(n)
	}
}

// apply reports whether the note concerns this process alone.
func (s *Server) apply(n note) (settled bool) {
	session := sessionKey{n.Tenant, n.User, n.Session}
	switch {
	case n.End:
		s.running.cancel(session, nil)
		s.old.setLevel(session, "")
		s.watched.forget(session)
	case n.Watch != "":
		s.watched.set(session, n.Watch, true)
	case n.Unwatch != "":
		s.watched.set(session, n.Unwatch, false)
	case n.Level != nil:
		s.old.setLevel(session, *n.Level)
	case n.Cancel != nil:
		return s.running.cancel(session, n.Cancel)
	default:
		return s.old.deliver(session, n.Question, &mcp.ElicitResult{Action: n.Action, Content: n.Content})
	}
	return false
}

// tell applies a note of a session here, and on the other replicas if need be.
func (s *Server) tell(ctx context.Context, session sessionKey, n note) {
	n.Tenant, n.User, n.Session = session.tenant, session.user, session.id
	if s.apply(n) || s.send == nil || session.id == "" {
		return
	}
	body, err := json.Marshal(n)
	if len(body) > mostNoteBytes && n.Content != nil {
		// The call then fails at once, and does not wait for an answer that cannot reach it.
		s.tell(ctx, session, note{Question: n.Question})
	} else if err == nil && len(body) <= mostNoteBytes {
		err = s.send(ctx, body)
	}
	if err != nil {
		slog.WarnContext(ctx, "an MCP client's message could not be passed to the other replicas", "error", err)
	}
}

// answered reports whether body is a reply to one of our questions, and passes it on if so.
func (s *Server) answered(r *http.Request, body []byte) bool {
	message, _ := jsonrpc.DecodeMessage(body)
	response, ok := message.(*jsonrpc.Response)
	if !ok || !sessionOf(r).elicits() {
		return false
	}
	var result mcp.ElicitResult
	json.Unmarshal(response.Result, &result) //nolint:errcheck // A reply without an action is a failure to ask.
	id, _ := response.ID.Raw().(string)
	s.tell(r.Context(), sessionOf(r), note{Question: id, Action: result.Action, Content: result.Content})
	return true
}

package rest

import (
	"context"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/tool"
)

// A ChatRequest is what the AI SDK's useChat sends. Clients add members of their own.
type ChatRequest struct {
	_        struct{}    `additionalProperties:"true"`
	ID       string      `json:"id,omitempty" doc:"Names the conversation, which is made if it does not exist."`
	Agent    string      `json:"agent,omitempty" doc:"The agent of a new conversation."`
	Messages []UIMessage `json:"messages" minItems:"1" nullable:"false" doc:"Once the conversation exists, only the last is read."`
}

// A UIMessage is a message as useChat holds it.
type UIMessage struct {
	_       struct{} `additionalProperties:"true"`
	ID      string   `json:"id,omitempty"`
	Role    string   `json:"role" enum:"system,user,assistant"`
	Content string   `json:"content,omitempty" doc:"Text, in place of parts."`
	Parts   []UIPart `json:"parts,omitempty"`
}

// A UIPart is a piece of a message. Text and answers to approvals are read.
type UIPart struct {
	_        struct{} `additionalProperties:"true"`
	Type     string   `json:"type"`
	Text     string   `json:"text,omitempty"`
	State    string   `json:"state,omitempty"`
	Approval struct {
		_        struct{} `additionalProperties:"true"`
		ID       string   `json:"id"`
		Approved bool     `json:"approved,omitempty"`
	} `json:"approval,omitzero" required:"false"`
}

func (m UIMessage) text() string {
	var texts []string
	for _, part := range m.Parts {
		if part.Type == "text" {
			texts = append(texts, part.Text)
		}
	}
	if texts == nil {
		return m.Content
	}
	return strings.Join(texts, "\n\n")
}

// maxEarlier bounds the messages that a new conversation takes over from its client.
const maxEarlier = 200

// input takes no instructions and no results of tools from a client.
func (r ChatRequest) input() (chat.Input, error) {
	newest := len(r.Messages) - 1
	in, last := chat.Input{Conversation: r.ID, Agent: r.Agent, Decisions: map[string]bool{}}, r.Messages[newest]
	for _, part := range last.Parts {
		if part.State == "approval-responded" {
			in.Decisions[part.Approval.ID] = part.Approval.Approved
		} else if part.Type == "file" {
			return in, tool.Errorf(tool.InvalidInput, "messages: the assistant takes text, and no files")
		}
	}
	if last.Role != string(chat.User) {
		return in, nil
	}
	in.Text, in.MessageID = last.text(), last.ID
	for _, m := range r.Messages[max(0, newest-maxEarlier):newest] {
		if text := m.text(); m.Role != "system" && text != "" {
			in.Earlier = append(in.Earlier, chat.Message{Role: chat.Role(m.Role), Text: text})
		}
	}
	return in, nil
}

// Conversations is the caller's latest conversations.
type Conversations struct {
	Conversations []chat.Conversation `json:"conversations" nullable:"false"`
}

type byConversation struct {
	ID string `path:"id"`
}

type byAgent struct {
	Agent string `query:"agent"`
}

func (a *api) chatRoutes() {
	route(a, tool.RoleCaller, op("POST /v1/chat", "chat", "Ask the assistant"),
		func(ctx context.Context, request *struct{ Body ChatRequest }) (*huma.StreamResponse, error) {
			in, err := request.Body.input()
			return &huma.StreamResponse{Body: func(hc huma.Context) {
				_, w := humago.Unwrap(hc)
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				stream := &uiStream{w: w, broken: cancel}
				if err := a.Assistant.Turn(ctx, in, stream.hear); err != nil {
					ProblemOf(tool.AsError(err)).Write(w)
				}
			}}, err
		})
	a.huma.OpenAPI().Paths["/v1/chat"].Post.Responses["200"] = &huma.Response{
		Description: "The AI SDK's UI message stream.",
		Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	route(a, tool.RoleCaller, op("GET /v1/assistant", "getAssistant", "Tell which model answers"),
		func(ctx context.Context, in *byAgent) (*response[chat.Status], error) {
			return respond(a.Assistant.Status(ctx, in.Agent), nil)
		})
	route(a, tool.RoleCaller, op("GET /v1/conversations", "listConversations", "List your conversations"),
		func(ctx context.Context, _ *struct{}) (*response[Conversations], error) {
			list, err := a.Assistant.Conversations(ctx)
			return respond(Conversations{list}, err)
		})
	route(a, tool.RoleCaller, op("GET /v1/conversations/{id}", "getConversation", "Get a conversation"),
		func(ctx context.Context, in *byConversation) (*response[chat.Conversation], error) {
			return respond(a.Assistant.Conversation(ctx, in.ID))
		})
	route(a, tool.RoleCaller, op("POST /v1/conversations/{id}/stop", "stopConversation", "Stop the assistant's turn"),
		func(ctx context.Context, in *byConversation) (*struct{}, error) {
			return nil, a.Assistant.Stop(ctx, in.ID)
		})
	route(a, tool.RoleCaller, op("DELETE /v1/conversations/{id}", "deleteConversation", "Delete a conversation"),
		func(ctx context.Context, in *byConversation) (*struct{}, error) {
			return nil, a.Assistant.Delete(ctx, in.ID)
		})
}

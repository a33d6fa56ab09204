package console

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/tool"
)

func (c *console) chatPage(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, v := r.Context(), view{}
	caller := tool.CallerFrom(ctx)
	current := chat.Conversation{ID: strings.ToLower(rand.Text()), Agent: cmp.Or(caller.Agent, word(r, "agent"))}
	if id := r.PathValue("id"); id != "" {
		current, err = c.Assistant.Conversation(ctx, id)
	} else if caller.Role.AtLeast(tool.RoleManager) {
		v["Agents"], err = c.Registry.Agents(ctx)
	}
	if err != nil {
		return err
	}
	if v["Conversations"], err = c.Assistant.Conversations(ctx); err != nil {
		return err
	}
	caller.Agent = current.Agent
	v["Title"], v["Current"], v["Address"] = cmp.Or(current.Title, "Chat"), current, home+"/"+url.PathEscape(current.ID)
	v["Status"], v["Tools"] = c.Assistant.Status(ctx, current.Agent), cards(c.Core.List(tool.WithCaller(ctx, caller)))
	return show(w, r, "chat", v)
}

func (c *console) stopTurn(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, "", c.Assistant.Stop(r.Context(), r.PathValue("id")))
}

func (c *console) deleteConversation(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, home, c.Assistant.Delete(r.Context(), r.PathValue("id")))
}

// turn streams the assistant's answer. When the browser leaves, the context ends, and so do the turn and its calls.
func (c *console) turn(w http.ResponseWriter, r *http.Request) error {
	input := chat.Input{Conversation: r.PathValue("id"), Agent: word(r, "agent"), Text: field(r, "text"), Decisions: map[string]bool{}}
	for _, id := range r.PostForm["approve"] {
		input.Decisions[id] = true
	}
	for _, id := range r.PostForm["deny"] {
		input.Decisions[id] = false
	}
	events, ended := make(chan chat.Event), make(chan error, 1)
	go func() {
		ended <- c.Assistant.Turn(r.Context(), input, func(e chat.Event) { events <- e })
	}()
	s := &stream{w: w, asked: input.Text}
	for {
		select {
		case e := <-events:
			s.hear(e)
		case <-s.rested:
			s.rested = nil
			s.draw()
		case err := <-ended:
			return err
		}
	}
}

// A patch is one line of a stream. Its HTML replaces the element of the same id, or is added to the conversation.
type patch struct {
	HTML   string `json:"html,omitempty"`
	Status string `json:"status"`
	Ended  bool   `json:"ended,omitempty"`
}

// A stream turns the events of a turn into patches.
type stream struct {
	w     http.ResponseWriter
	asked string

	// step is the id of the element for what the model is saying, of which drawn bytes have been sent.
	step  string
	said  strings.Builder
	drawn int
	// rested is nil when the text may be drawn again at once.
	rested <-chan time.Time
}

func (s *stream) hear(e chat.Event) {
	if e.Kind != chat.Said {
		s.draw()
	}
	switch e.Kind {
	case chat.Started:
		s.w.Header().Set("Content-Type", "application/x-ndjson")
		s.w.Header().Set("X-Accel-Buffering", "no")
		s.send("asked", s.asked, "Thinking…")
	case chat.StepStarted:
		s.said.Reset()
		s.step, s.drawn, s.rested = rand.Text(), 0, nil
		s.write(patch{Status: "Thinking…"})
	case chat.Said:
		s.said.WriteString(e.Text)
		if s.rested == nil {
			s.draw()
		}
	case chat.Called, chat.Settled:
		s.send("chat-call", e.Call, "Using tools…")
	case chat.Retrying:
		s.write(patch{Status: e.Text})
	case chat.Ended:
		s.write(patch{Ended: true, Status: map[chat.Reason]string{chat.Paused: "Waiting for your approval."}[e.Reason]})
	}
}

// draw sends the whole text again, as later Markdown can change what came before. The longer it is, the more rarely.
func (s *stream) draw() {
	if s.said.Len() > s.drawn {
		s.drawn = s.said.Len()
		s.send("said", view{"ID": s.step, "Text": s.said.String()}, "Answering…")
		s.rested = time.After(40*time.Millisecond + time.Duration(s.drawn)*10*time.Microsecond)
	}
}

func (s *stream) send(template string, data any, status string) {
	html, err := render(template, data)
	if err != nil {
		html, status = nil, err.Error()
	}
	s.write(patch{HTML: string(html), Status: status})
}

// write ignores a browser that has left, since the turn learns of that from its context.
func (s *stream) write(p patch) {
	if json.NewEncoder(s.w).Encode(p) == nil {
		_ = http.NewResponseController(s.w).Flush()
	}
}

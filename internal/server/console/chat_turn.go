package console

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/tool"
)

// turn streams the assistant's answer. When the browser leaves, the context ends, and so do the turn and its calls.
func (c *console) turn(w http.ResponseWriter, r *http.Request) error {
	input := chat.Input{Conversation: r.PathValue("id"), Agent: word(r, "agent"), Text: field(r, "text"), Decisions: map[string]bool{}}
	for _, id := range r.PostForm["approve"] {
		input.Decisions[id] = true
	}
	for _, id := range r.PostForm["deny"] {
		input.Decisions[id] = false
	}
	if from := word(r, "from"); from != "" {
		n, err := strconv.Atoi(from)
		seen, err2 := time.Parse(time.RFC3339Nano, word(r, "seen"))
		if err != nil || err2 != nil {
			return tool.Errorf(tool.InvalidInput, "expected a message's number in from, and a time in seen")
		}
		input.Redo = &chat.Redo{From: n, Seen: seen}
	}
	s := &stream{w: w}
	events, ended := make(chan chat.Event), make(chan error, 1)
	go func() {
		ended <- c.Assistant.Turn(r.Context(), input, func(e chat.Event) {
			// The turn waits for this, so the conversation is read as it stands before any later event.
			if e.Kind == chat.Started {
				s.start, s.unread = c.Assistant.Conversation(r.Context(), e.Conversation)
			}
			events <- e
		})
	}()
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
}

// A stream turns the events of a turn into patches.
type stream struct {
	w http.ResponseWriter
	// start is the conversation as the turn began, unless it could not be read.
	start  chat.Conversation
	unread error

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
		if s.unread == nil {
			s.send("transcript", view{"Thread": threadOf(s.start)}, "Thinking…")
		}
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
		s.write(patch{Status: "The model has not answered. Trying again…"})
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

package chat_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

type answer = llmtest.Answer

func calling(namesAndArguments ...string) answer {
	a := answer{Thinking: "A tool knows."}
	for i := 0; i < len(namesAndArguments); i += 2 {
		a.Calls = append(a.Calls, llmtest.Call{Name: namesAndArguments[i], Arguments: namesAndArguments[i+1]})
	}
	return a
}

type fixture struct {
	*chat.Assistant
	t        *testing.T
	model    *llmtest.Server
	location string
	db       *store.DB
	core     *core.Core
	settings chat.Settings
	tools    []tool.Tool
	// runs counts the calls of health and restart, and hanging those of hang that have not returned.
	runs, hanging atomic.Int32
}

func eachModel(t *testing.T, test func(t *testing.T, f *fixture)) {
	for _, name := range llmtest.Models() {
		t.Run(strings.Split(name, "/")[0], func(t *testing.T) {
			t.Parallel()
			test(t, setUp(t, name, storetest.SQLite(t)))
		})
	}
	t.Run("ollama", func(t *testing.T) {
		t.Parallel()
		f := setUp(t, "compatible/small", storetest.SQLite(t))
		f.settings.Model = f.model.Ollama()
		test(t, f)
	})
}

func setUp(t *testing.T, model, location string) *fixture {
	f := &fixture{t: t, model: llmtest.New(t), location: location}
	f.settings = chat.Settings{Model: f.model.Model(model), Steps: 10, Tokens: 1 << 30, Window: 100_000}
	f.settings.Model.Temperature, f.settings.Model.TopP = new(1.5), new(0.9)
	health := func(context.Context, tool.Call) (tool.Result, error) {
		f.runs.Add(1)
		return tool.Result{Value: json.RawMessage(`"healthy"`), Data: json.RawMessage(`{"chart":"for-the-application"}`)}, nil
	}
	var pair sync.WaitGroup
	pair.Add(2)
	f.tools = []tool.Tool{
		{Name: "health", Run: health, InputSchema: json.RawMessage(`{"type":"object","properties":{"service":{"type":"string"}},"required":["service"]}`)},
		{Name: "restart", Run: health, NeedsApproval: true},
		{Name: "meet", Run: func(context.Context, tool.Call) (tool.Result, error) {
			pair.Done()
			pair.Wait()
			return tool.Result{Attachments: []tool.Attachment{{MediaType: "image/png", Data: []byte("png")}}}, nil
		}},
		{Name: "hang", Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			f.hanging.Add(1)
			defer f.hanging.Add(-1)
			<-ctx.Done()
			return tool.Result{}, ctx.Err()
		}},
		{Name: "dump", Run: func(context.Context, tool.Call) (tool.Result, error) {
			return tool.Result{Value: json.RawMessage(`"` + strings.Repeat("é row ", 8000) + `"`)}, nil
		}},
	}
	f.restart()
	return f
}

// restart replaces the assistant with one that shares only the database with it, as another process does.
func (f *fixture) restart() {
	f.db, f.core = storetest.Open(f.t, f.location), core.New(core.Options{})
	f.publish()
	f.Assistant = chat.New(chat.Options{
		DB: f.db, Core: f.core, Log: slog.New(slog.DiscardHandler),
		Settings: func(context.Context, string) (chat.Settings, error) { return f.settings, nil },
	})
	f.t.Cleanup(f.Close)
}

func (f *fixture) publish() { f.core.Replace(core.NewSource(core.KindGo, tool.Audience{}, f.tools)) }

// A told is what the events of a turn add up to.
type told struct {
	text, thinking string
	settled        []chat.Call
	retries        []string
	end            chat.Event
}

func (r *told) hear(event chat.Event) {
	switch event.Kind {
	case chat.Said:
		r.text += event.Text
	case chat.Thought:
		r.thinking += event.Text
	case chat.Settled:
		r.settled = append(r.settled, *event.Call)
	case chat.Retrying:
		r.retries = append(r.retries, event.Text)
	default:
		r.end = event
	}
}

// turn runs one in the conversation "c", which must end for the given reason.
func (f *fixture) turn(in chat.Input, want chat.Reason, script ...answer) (r told) {
	f.t.Helper()
	f.model.Script(script...)
	in.Conversation = "c"
	storetest.Must(f.t, f.Turn(f.t.Context(), in, r.hear))
	if r.end.Reason != want {
		f.t.Fatalf("the turn ended as %s (%s), want %s", r.end.Reason, r.end.Text, want)
	}
	return r
}

func (f *fixture) say(text string, want chat.Reason, script ...answer) told {
	f.t.Helper()
	return f.turn(chat.Input{Text: text}, want, script...)
}

// start runs a turn in the background.
func (f *fixture) start(ctx context.Context, script ...answer) <-chan told {
	f.model.Script(script...)
	done, assistant := make(chan told, 1), f.Assistant
	go func() {
		var r told
		if err := assistant.Turn(ctx, chat.Input{Conversation: "c", Text: "Go."}, r.hear); err != nil {
			f.t.Error(err)
		}
		done <- r
	}()
	return done
}

func (f *fixture) goesOn() {
	f.t.Helper()
	f.say("And now?", chat.Answered, answer{Text: "Still here."})
}

func (f *fixture) messages() []chat.Message {
	f.t.Helper()
	c, err := f.Conversation(f.t.Context(), "c")
	storetest.Must(f.t, err)
	return c.Messages
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func has(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in %.600q", part, text)
	}
}

func fails(t *testing.T, err error, code tool.Code) {
	t.Helper()
	if err == nil || tool.AsError(err).Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

//go:build realmodel

// Package realmodel runs the assistant against a real server. Start it with ./run.
package realmodel

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

type query struct {
	Service string `json:"service" jsonschema:"The name of the service."`
}

func TestTheLoop(t *testing.T) {
	onCall := tool.New("get_on_call", "Gives the engineer who is on call for a service.",
		func(_ context.Context, in query) (string, error) {
			return "Team Kestrel is on call for " + in.Service, nil
		})
	settings := fmt.Sprintf("[assistant]\nmodel = 'compatible/local'\nbase_url = %q\ntemperature = 0\nmax_tokens = 100\nmax_steps = 3\n", os.Getenv("REAL_MODEL_URL"))
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: testenv.Project(t, map[string]string{"toolrack.toml": settings}), Tools: []tool.Tool{onCall}})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()
	ask := func(question string) (calls int, end toolrack.ChatEvent) {
		var answer string
		if err := rack.Chat(t.Context(), toolrack.ChatInput{Conversation: "c", Text: question}, func(event toolrack.ChatEvent) {
			if end = event; event.Kind == chat.Said {
				answer += event.Text
			} else if event.Kind == chat.Settled {
				t.Logf("%s %s: %s %s", event.Call.Tool, event.Call.Input, event.Call.State, event.Call.Error)
				if event.Call.State == chat.Done {
					calls++
				}
			}
		}); err != nil {
			t.Fatal(err)
		}
		t.Logf("%.60q → %q (%s, %+v) %s", question, answer, end.Reason, end.Usage, end.Text)
		return calls, end
	}
	if calls, end := ask("Use get_on_call: who is on call for OrderService?"); calls == 0 || end.Reason == chat.Broken {
		t.Error("no tool was called, or the server refused its result")
	}
	if _, end := ask(strings.Repeat("This is too long. ", 2000)); end.Reason != chat.Broken {
		t.Error("the server took more than its context holds")
	}
	if _, end := ask("Say hello."); end.Reason == chat.Broken {
		t.Error("the conversation did not go on after a message that was too long")
	}
}

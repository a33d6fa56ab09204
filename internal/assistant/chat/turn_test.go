package chat_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store/storetest"
)

const orders = `{"service":"Orders"}`

func TestAnswersWithTools(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		// Each call of meet waits for the other.
		r := f.say("Is Orders healthy?", chat.Answered, calling("meet", "", "health", orders, "meet", "{}"), answer{Text: "It is <well> 🙂."})
		equal(t, "text", r.text, "It is <well> 🙂.")
		equal(t, "thinking", r.thinking, "A tool knows.")
		equal(t, "usage is counted", r.end.Usage.Input > 100 && r.end.Usage.Output > 0, true)
		request := f.model.Last()
		equal(t, "the second result", request.Results[1], "healthy")
		equal(t, "application data is sent", strings.Contains(request.Body, "for-the-application"), false)
		if f.settings.Model.Provider != "compatible" {
			has(t, request.Body, "signature-1")
			has(t, request.Body, "cG5n")
		}
		has(t, string(f.messages()[1].Calls[1].Result.Data), "for-the-application")
		f.goesOn()
	})
}

func TestErrorsGoBackToTheModel(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		calls := []string{"health", "{}", "no.such tool", "{}", "health", `{"service": "Ord`, "health", "[1]"}
		if f.settings.Model.Provider == "google" {
			// Gemini hands over no arguments but objects.
			f.model.Script(calling(calls[4:6]...))
			calls = calls[:4]
		} else if f.settings.Model == f.model.Ollama() {
			calls = calls[:4]
		}
		f.say("Hello", chat.Answered, calling(calls...), answer{Text: "Sorry."})
		for i, result := range f.model.Last().Results {
			has(t, result, []string{"invalid_input: ", "not_found: ", "invalid_input: ", "invalid_input: "}[i])
		}
		equal(t, "results", len(f.model.Last().Results), len(calls)/2)
		equal(t, "runs", f.runs.Load(), 0)
	})
}

func TestRetriesRunNoToolTwice(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		broken := calling("health", orders)
		broken.Break = true
		r := f.say("Hello", chat.Answered, broken, calling("health", orders),
			answer{Overload: true}, answer{Status: 429, RetryAfter: "0.1"}, answer{Status: 500, RetryAfter: "0.2"}, answer{Text: "Well."})
		equal(t, "runs", f.runs.Load(), 1)
		has(t, r.retries[2], "in 100ms")
		has(t, r.retries[3], "in 200ms")

		has(t, f.say("Again", chat.Broken, answer{Status: 429, RetryAfter: "3600"}).end.Text, "Try again in 1h")
		has(t, f.say("Again", chat.Broken, answer{Status: 400}).end.Text, "400")
		busy := answer{Status: 503, RetryAfter: "0.001"}
		has(t, f.say("Again", chat.Broken, busy, busy, busy, busy, busy).end.Text, "503")
		f.goesOn()

		f.settings.Model.Key = "a-wrong-key"
		has(t, f.say("Again", chat.Broken).end.Text, "[redacted]")
	})
}

func TestAnswersThatEndEarly(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		broken := calling("health", orders)
		broken.Text, broken.Break = "Let me", true
		has(t, f.say("Hello", chat.Broken, broken).end.Text, "broke off")
		equal(t, "runs", f.runs.Load(), 0)
		equal(t, "what is kept", f.messages()[1].Text, "Let me")
		has(t, f.say("More", chat.OverBudget, answer{Text: "It goes", Cut: true}).end.Text, "max_tokens")
		cut := calling("health", orders, "restart", "")
		cut.Cut = true
		r := f.say("More", chat.OverBudget, cut)
		equal(t, "calls of a cut reply that ran or wait", int(f.runs.Load())+len(r.settled), 0)
		has(t, f.say("More", chat.Broken, answer{Thinking: "Hm."}).end.Text, "empty")
		f.goesOn()
	})
}

func TestBudgets(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		f.model.Respond(func(llmtest.Request) answer { return calling("health", orders) })
		f.settings.Steps = 3
		has(t, f.say("Hello", chat.OverBudget).end.Text, "3 steps")
		has(t, f.messages()[3].Notice, "max_steps")
		f.settings.Tokens = 50
		has(t, f.say("Go on", chat.OverBudget).end.Text, "token_budget")
		equal(t, "runs", f.runs.Load(), 4)
		f.goesOn()
	})
}

func TestStopping(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		ctx, leave := context.WithCancel(t.Context())
		done := f.start(ctx, calling("hang", "{}", "hang", "{}"))
		storetest.Eventually(t, "both calls run", func() bool { return f.hanging.Load() == 2 })
		leave()
		equal(t, "reason", (<-done).end.Reason, chat.Stopped)
		equal(t, "calls still running", f.hanging.Load(), 0)

		done = f.start(t.Context(), answer{Text: "One two", Hold: make(chan struct{})})
		storetest.Eventually(t, "the model is asked", func() bool { return len(f.model.Requests()) == 2 })
		storetest.Must(t, f.Stop(t.Context(), "c"))
		equal(t, "reason", (<-done).end.Reason, chat.Stopped)
		f.goesOn()
	})
}

func TestLongConversationsFit(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		f.settings.Window = 2000
		for i := range 20 {
			f.say(fmt.Sprint(i, strings.Repeat(" word", 100)), chat.Answered, calling("health", orders), answer{Thinking: "So.", Text: "Well."})
		}
		f.say("All of it", chat.Answered, calling("dump", "{}"), calling("dump", "{}"), answer{Text: "Much."})
		for _, request := range f.model.Requests() {
			equal(t, "a request fits", len(request.Body) < 2000*4, true)
		}
		equal(t, "the question", f.model.Last().Said[0], "All of it")
		equal(t, "messages kept", len(f.messages()), 64)

		// The provider's window is smaller than the settings say.
		f.settings.Window = 100_000
		f.model.Limit(5000)
		f.say("Once more", chat.Answered, calling("dump", "{}"), answer{Text: "Much."})
		has(t, f.say(strings.Repeat("long ", 2000), chat.Broken).end.Text, "400")
		f.goesOn()
	})
}

func TestToolsAndModelsMayChange(t *testing.T) {
	f := setUp(t, llmtest.Models()[0], storetest.SQLite(t))
	for _, name := range append(llmtest.Models(), "openai/gpt-4.1", "google/gemini-3-flash", llmtest.Models()[0]) {
		f.settings.Model = f.model.Model(name)
		step := calling("health", orders)
		if name == "openai/gpt-4.1" {
			step.Thinking = ""
		}
		f.say("Hello", chat.Answered, step, answer{Text: "Well."})
		f.tools[0].Description += "Changed. "
		f.publish()
		f.goesOn()
	}
	equal(t, "results", len(f.model.Last().Results), 7)
}

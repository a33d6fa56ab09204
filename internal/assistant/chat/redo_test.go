package chat_test

import (
	"context"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func (f *fixture) conversation() chat.Conversation {
	f.t.Helper()
	c, err := f.Conversation(f.t.Context(), "c")
	storetest.Must(f.t, err)
	return c
}

func (f *fixture) redo(from int, text string) chat.Input {
	return chat.Input{Conversation: "c", Text: text, Redo: &chat.Redo{From: from, Seen: f.conversation().Updated}}
}

func TestAnsweringAgainRunsNothingAgain(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		f.say("Check", chat.Broken, calling("health", orders), answer{Status: 401})
		has(t, f.messages()[2].Explanation, "did not accept this server's key")
		stale := f.redo(2, "")
		f.turn(f.redo(2, ""), chat.Answered, answer{Text: "Fine."})
		f.turn(f.redo(2, ""), chat.Answered, answer{Text: "Healthy."})
		equal(t, "messages", len(f.messages()), 3)
		equal(t, "answer", f.messages()[2].Text, "Healthy.")
		equal(t, "runs", f.runs.Load(), 1)
		has(t, f.model.Last().Results[0], "healthy")
		fails(t, f.Turn(t.Context(), stale, nil), tool.Conflict)
		fails(t, f.Turn(t.Context(), f.redo(1, ""), nil), tool.InvalidInput)
	})
}

func TestAnEditErasesNoEffect(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		f := setUp(t, llmtest.Models()[0], location)
		f.tools[4].Annotations.ReadOnly = true
		f.publish()
		f.say("Dump", chat.Paused, calling("dump", "{}", "restart", "{}"))
		f.turn(f.redo(0, "Check"), chat.Answered, calling("health", orders), answer{Text: "Fine."})
		equal(t, "title", f.conversation().Title, "Check")
		f.goesOn()
		fails(t, f.Turn(t.Context(), f.redo(0, "Never mind"), nil), tool.Conflict)
		for _, from := range []int{-1, 4, 5} {
			fails(t, f.Turn(t.Context(), f.redo(from, "Not mine"), nil), tool.InvalidInput)
		}
		f.turn(f.redo(3, "And later?"), chat.Answered, answer{Text: "Too."})
		equal(t, "said", strings.Join(f.model.Last().Said, " "), "Check And later?")
	})
}

func TestAStoppedCallMayHaveTakenEffect(t *testing.T) {
	f := setUp(t, llmtest.Models()[0], storetest.SQLite(t))
	ctx, stop := context.WithCancel(t.Context())
	done := f.start(ctx, calling("hang", "{}"))
	storetest.Eventually(t, "the call runs", func() bool { return f.hanging.Load() == 1 })
	stop()
	equal(t, "interrupted", (<-done).settled[0].Interrupted, chat.Midway)
	f.turn(f.redo(2, ""), chat.Answered, answer{Text: "I cannot tell."})
	has(t, f.model.Last().Results[0], "may or may not have taken effect")
	equal(t, "notice", f.messages()[1].Notice, "")
}

func TestSearchAndRename(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		f := setUp(t, llmtest.Models()[0], location)
		f.say("Hello", chat.Answered, answer{Text: "Zürich is 100% ÜP!"})
		storetest.Must(t, f.Rename(t.Context(), "c", " Été\nplans "))
		equal(t, "title", f.conversation().Title, "Été plans")
		fails(t, f.Rename(t.Context(), "c", " "), tool.InvalidInput)
		for phrase, want := range map[string]int{"": 1, "été": 1, "HELLO": 1, "100% üp!": 1, "h_llo": 0, "h%o": 0, "role": 0, "\x00\xff": 0} {
			found, err := f.Search(t.Context(), phrase, 10)
			storetest.Must(t, err)
			equal(t, phrase, len(found), want)
		}
		other := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "other"})
		fails(t, f.Rename(other, "c", "Mine"), tool.NotFound)
	})
}

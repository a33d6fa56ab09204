package chat_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func decide(id string, yes bool) chat.Input {
	return chat.Input{Conversation: "c", Decisions: map[string]bool{id: yes}}
}

func TestApproval(t *testing.T) {
	eachModel(t, func(t *testing.T, f *fixture) {
		f.say("Restart", chat.Paused, calling("restart", `{"n":1}`, "health", orders, "restart", `{"n":2}`))
		f.restart()
		calls := f.messages()[1].Calls
		has(t, calls[0].Question, `restart with {"n":1}`)
		equal(t, "runs before approval", f.runs.Load(), 1)

		f.turn(decide(calls[0].ID, true), chat.Paused)
		fails(t, f.Turn(t.Context(), decide(calls[0].ID, true), nil), tool.Conflict)
		f.turn(decide(calls[2].ID, false), chat.Answered, answer{Text: "One of two."})
		equal(t, "runs", f.runs.Load(), 2)
		has(t, f.model.Last().Results[2], "declined")

		id := f.say("Again", chat.Paused, calling("restart", "{}")).settled[0].ID
		f.tools[1].Version = "changed"
		f.publish()
		f.turn(decide(id, true), chat.Paused)
		f.goesOn()
		equal(t, "a call that was talked past", f.messages()[4].Calls[0].State, chat.Denied)
		equal(t, "runs", f.runs.Load(), 2)
	})
}

func TestOneTurnAtATime(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		f := setUp(t, llmtest.Models()[0], location)
		hang := func() <-chan told {
			done := f.start(t.Context(), calling("hang", "{}"))
			storetest.Eventually(t, "the call runs", func() bool { return f.hanging.Load() == 1 })
			return done
		}
		done, second := hang(), chat.Input{Conversation: "c", Text: "Me too"}
		fails(t, f.Turn(t.Context(), second, nil), tool.Conflict)
		f.restart()
		fails(t, f.Turn(t.Context(), second, nil), tool.Conflict)
		storetest.Must(t, f.Stop(t.Context(), "c"))
		equal(t, "reason", (<-done).end.Reason, chat.Stopped)

		// This is what a process that dies leaves behind, once its lease has run out.
		done = hang()
		_, err := f.db.ExecUnsynced(t.Context(), store.SQL("UPDATE conversations SET held_until = 0"))
		storetest.Must(t, err)
		f.restart()
		equal(t, "state", f.messages()[3].Calls[0].State, chat.Failed)
		f.goesOn()
		has(t, f.model.Last().Results[1], "may or may not")
		has(t, (<-done).end.Text, "taken it over")

		done = hang()
		storetest.Must(t, f.Delete(t.Context(), "c"))
		<-done
		f.goesOn()
		equal(t, "messages after deleting", len(f.messages()), 2)
	})
}

func TestStopDoesNotWaitOutTheLeaseOfADeadProcess(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		f := setUp(t, llmtest.Models()[0], location)
		f.goesOn()
		// The process died five seconds into its lease.
		_, err := f.db.ExecUnsynced(t.Context(), store.SQL("UPDATE conversations SET held_until = $1"), time.Now().Add(10*time.Second))
		storetest.Must(t, err)
		storetest.Must(t, f.Stop(t.Context(), "c"))
		c, err := f.Conversation(t.Context(), "c")
		storetest.Must(t, err)
		equal(t, "running", c.Running, false)
	})
}

func TestConversationsArePrivate(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		f := setUp(t, llmtest.Models()[0], location)
		f.say("Mine \x00 alone", chat.Answered, answer{Text: "Yes."})
		for _, other := range []tool.Caller{
			{Tenant: tool.DefaultTenant, User: "other", Role: tool.RoleOperator}, {Tenant: "other", User: "local"},
			{Tenant: tool.DefaultTenant, User: "local", Agent: "narrow"},
		} {
			ctx := tool.WithCaller(t.Context(), other)
			_, err := f.Conversation(ctx, "c")
			fails(t, err, tool.NotFound)
			fails(t, f.Stop(ctx, "c"), tool.NotFound)
			fails(t, f.Delete(ctx, "c"), tool.NotFound)
			list, err := f.Conversations(ctx)
			equal(t, "nothing is listed", len(list) == 0 && err == nil, true)
		}
		list, err := f.Conversations(t.Context())
		storetest.Must(t, err)
		has(t, list[0].Title, "Mine")
		equal(t, "running", list[0].Running, false)
	})
}

func TestOldConversationsAreDeleted(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		f := setUp(t, llmtest.Models()[0], location)
		f.say("Old", chat.Answered, answer{Text: "Yes."})
		age := store.Queries{File: "-- name: age\nUPDATE conversations SET updated = 1"}
		storetest.Must(t, f.db.Write(t.Context(), func(tx *store.Tx) error {
			_, err := tx.Exec(t.Context(), age.Get("age"))
			return err
		}))
		f.model.Script(answer{Text: "Yes."})
		storetest.Must(t, f.Turn(t.Context(), chat.Input{Conversation: "recent", Text: "New"}, func(chat.Event) {}))

		retaining := chat.New(chat.Options{DB: f.db, Retention: time.Hour, Log: slog.Default()})
		defer retaining.Close()
		storetest.Eventually(t, "only the recent one is left", func() bool {
			list, _ := f.Conversations(t.Context())
			return len(list) == 1 && list[0].ID == "recent"
		})
		f.say("Again", chat.Answered, answer{Text: "Yes."})
		equal(t, "messages under the old id", len(f.messages()), 2)
	})
}

func TestAMessageCanBeReplaced(t *testing.T) {
	f := setUp(t, llmtest.Models()[0], storetest.SQLite(t))
	earlier := []chat.Message{{Role: chat.Model, Text: "Welcome"}, {Role: chat.User, Text: "Zero"}, {Role: chat.Model, Text: "Yes."}}
	f.turn(chat.Input{Text: "One", MessageID: "m1", Earlier: earlier}, chat.Answered, answer{Text: "Yes."})
	f.goesOn()
	f.turn(chat.Input{Text: "Uno", MessageID: "m1", Earlier: earlier}, chat.Answered, answer{Text: "Sí."})
	equal(t, "said", strings.Join(f.model.Last().Said, " "), "Zero Uno")
	equal(t, "messages", len(f.messages()), 4)
}

func TestBadInput(t *testing.T) {
	f := setUp(t, llmtest.Models()[0], storetest.SQLite(t))
	for _, in := range []chat.Input{{Text: " \n"}, {Text: strings.Repeat("x", chat.MaxText+1)}, {Text: "Hi", Conversation: "a/b"}} {
		fails(t, f.Turn(t.Context(), in, nil), tool.InvalidInput)
	}
	fails(t, f.Turn(t.Context(), decide("call", true), nil), tool.NotFound)
	fails(t, f.Turn(t.Context(), chat.Input{Text: "Hi", Agent: "nobody"}, nil), tool.NotFound)
}

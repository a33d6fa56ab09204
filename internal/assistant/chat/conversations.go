package chat

import (
	"context"
	_ "embed"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

//go:embed chat.sql
var queryFile string

var queries = store.Queries{File: queryFile}

// A key names a conversation. Each user has ids of their own.
type key struct{ tenant, user, id string }

func keyOf(ctx context.Context, id string) key {
	caller := tool.CallerFrom(ctx)
	return key{caller.Tenant, caller.User, id}
}

func (k key) and(more ...any) []any { return append([]any{k.tenant, k.user, k.id}, more...) }

// A head is a conversation's own row.
type head struct {
	Conversation
	heldUntil time.Time
	// firstSent is the number of the oldest message that the model is still sent.
	firstSent int
}

func (h *head) fields() []any {
	return []any{&h.ID, &h.Title, &h.Agent, store.Time(&h.Updated), store.Time(&h.heldUntil), &h.firstSent}
}

func (h *head) summary() Conversation {
	h.Running = h.heldUntil.After(time.Now())
	return h.Conversation
}

func jsonColumn[T any](value *T) []any { return []any{store.JSON(value)} }

// find hides the conversations of other agents from a token that is bound to one.
func find(ctx context.Context, from store.Reader, id string) (head, error) {
	h, found, err := store.One(ctx, from, queries.Get("conversations", "by_id"), (*head).fields, keyOf(ctx, id).and()...)
	if agent := tool.CallerFrom(ctx).Agent; err == nil && (!found || agent != "" && agent != h.Agent) {
		err = tool.Errorf(tool.NotFound, "there is no conversation %.80q", id)
	}
	return h, err
}

// Conversations lists the caller's latest 200, the newest first.
func (a *Assistant) Conversations(ctx context.Context) ([]Conversation, error) {
	caller := tool.CallerFrom(ctx)
	heads, err := store.All(ctx, a.options.DB, queries.Get("conversations", "latest"), (*head).fields, caller.Tenant, caller.User, caller.Agent)
	list := make([]Conversation, len(heads))
	for i := range heads {
		list[i] = heads[i].summary()
	}
	return list, err
}

// Conversation returns one of the caller's, with its messages. Calls that are [Waiting] are in the last of them.
func (a *Assistant) Conversation(ctx context.Context, id string) (c Conversation, err error) {
	err = a.options.DB.Read(ctx, func(tx *store.Tx) error {
		h, err := find(ctx, tx, id)
		if err != nil {
			return err
		}
		c = h.summary()
		c.Messages, err = store.All(ctx, tx, queries.Get("shown"), jsonColumn[Message], keyOf(ctx, id).and(0)...)
		return err
	})
	if err == nil && !c.Running && len(c.Messages) > 0 {
		calls := c.Messages[len(c.Messages)-1].Calls
		for i := range calls {
			if calls[i].State == Running {
				calls[i].State, calls[i].Error = Failed, interrupted(calls[i].Tool).Error()
			}
		}
	}
	return c, err
}

// interrupted is the failure of a call whose process died.
func interrupted(name string) *tool.Error {
	return tool.Errorf(tool.Unavailable, "the server stopped while %s was running, so it may or may not have taken effect", name)
}

// Stop ends the conversation's turn and its calls, in whichever process it runs. Without a turn it does nothing.
func (a *Assistant) Stop(ctx context.Context, id string) error {
	return a.interrupt(ctx, id, func(tx *store.Tx, k key) error {
		_, err := tx.Exec(ctx, queries.Get("want_stop"), k.and()...)
		return err
	})
}

// Delete stops a conversation and forgets it. Its calls stay in the audit log.
func (a *Assistant) Delete(ctx context.Context, id string) error {
	return a.interrupt(ctx, id, func(tx *store.Tx, k key) error {
		if _, err := tx.Exec(ctx, queries.Get("delete"), k.and()...); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, queries.Get("delete_messages"), k.and(0)...)
		return err
	})
}

// interrupt makes a change that a turn in another process notices when it renews its lease, and one in this process at once.
func (a *Assistant) interrupt(ctx context.Context, id string, change func(*store.Tx, key) error) error {
	k := keyOf(ctx, id)
	err := a.options.DB.Write(ctx, func(tx *store.Tx) error {
		if _, err := find(ctx, tx, id); err != nil {
			return err
		}
		return change(tx, k)
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	if cancel := a.running[k]; err == nil && cancel != nil {
		cancel()
	}
	return err
}

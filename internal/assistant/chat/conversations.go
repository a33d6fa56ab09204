package chat

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/truncate"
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
	return a.Search(ctx, "", 200)
}

// Search lists the caller's latest conversations that have a phrase in their title or in what was said, in any case.
func (a *Assistant) Search(ctx context.Context, phrase string, limit int) ([]Conversation, error) {
	caller := tool.CallerFrom(ctx)
	pattern := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(strings.ToLower(truncate.Runes(phrase, 200, ""))) + "%"
	heads, err := store.All(ctx, a.options.DB, queries.Get("conversations", "latest"), (*head).fields, caller.Tenant, caller.User, caller.Agent, pattern, limit)
	list := make([]Conversation, len(heads))
	for i := range heads {
		list[i] = heads[i].summary()
	}
	return list, err
}

// Conversation returns one of the caller's, with its messages. Calls that are [Waiting] are in the last of them.
func (a *Assistant) Conversation(ctx context.Context, id string) (c Conversation, err error) {
	err = a.options.DB.Read(ctx, func(tx *store.Tx) error {
		c, err = read(ctx, tx, id)
		return err
	})
	return c, err
}

func read(ctx context.Context, tx *store.Tx, id string) (Conversation, error) {
	h, err := find(ctx, tx, id)
	if err != nil {
		return Conversation{}, err
	}
	c := h.summary()
	c.Messages, err = store.All(ctx, tx, queries.Get("shown"), jsonColumn[Message], keyOf(ctx, id).and(0)...)
	if err == nil && !c.Running && len(c.Messages) > 0 {
		calls := c.Messages[len(c.Messages)-1].Calls
		for i, call := range calls {
			if call.State == Running {
				calls[i].State, calls[i].Interrupted, calls[i].Error = Failed, Midway, abandoned(i, call).failure.Error()
			}
		}
	}
	return c, err
}

// Rename gives a conversation a title, of which it keeps 80 characters.
func (a *Assistant) Rename(ctx context.Context, id, text string) error {
	if title(text) == "" {
		return tool.Errorf(tool.InvalidInput, "a conversation needs a name")
	}
	return a.options.DB.Write(ctx, func(tx *store.Tx) error {
		if _, err := find(ctx, tx, id); err != nil {
			return err
		}
		return rename(ctx, tx, keyOf(ctx, id), text)
	})
}

func rename(ctx context.Context, tx *store.Tx, k key, text string) error {
	_, err := tx.Exec(ctx, queries.Get("rename"), k.and(title(text), strings.ToLower(title(text)))...)
	return err
}

// Stop ends the conversation's turn and its calls, in whichever process it runs. Without a turn it does nothing.
func (a *Assistant) Stop(ctx context.Context, id string) error {
	return a.interrupt(ctx, id, func(tx *store.Tx, k key) error {
		_, err := tx.Exec(ctx, queries.Get("want_stop"), k.and((lease - stoppedLease).Microseconds())...)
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

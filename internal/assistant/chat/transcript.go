package chat

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	lease      = 15 * time.Second
	renewEvery = time.Second
	// stoppedLease is what a stopped turn's lease is cut to, so that nobody waits long for a process that has died.
	stoppedLease = 4 * renewEvery
)

// A transcript is a conversation while a turn holds it.
type transcript struct {
	db     *store.DB
	key    key
	holder string
	// sent are the messages that the model is sent, of which the oldest has the number first.
	sent  []llm.Message
	first int
	// last is the newest message as it is shown. No other ever changes.
	last stored
}

// stored is a message as it is shown, with what nobody is shown.
type stored struct {
	Message
	// Approvals are by the id of the call that waits.
	Approvals map[string]approval `json:"approvals,omitempty"`
	clientID  string
}

type approval struct {
	Token string `json:"token"`
	// Version stands for the tool as it was when the person was asked.
	Version string `json:"version"`
}

func newTranscript(ctx context.Context, db *store.DB, id string) *transcript {
	return &transcript{db: db, key: keyOf(ctx, id), holder: rand.Text()}
}

// hold takes the conversation, which it makes if need be, and reads it as far as the message that in replaces.
func (t *transcript) hold(ctx context.Context, tx *store.Tx, in Input) (err error) {
	now, opening := time.Now(), in.Text
	if len(in.Earlier) > 0 {
		opening = in.Earlier[0].Text
	}
	var before Conversation
	if in.Redo != nil {
		if before, err = in.Redo.check(ctx, tx, in); err != nil {
			return err
		}
	}
	held, err := tx.Exec(ctx, queries.Get("hold"), t.key.and(tool.CallerFrom(ctx).Agent, title(opening), now, t.holder, now.Add(lease))...)
	if err != nil {
		return err
	}
	h, err := find(ctx, tx, t.key.id)
	if err != nil {
		return err
	}
	if held == 0 {
		return tool.Errorf(tool.Conflict, "the assistant is still answering in this conversation. Wait for it, or stop it")
	}
	t.first = h.firstSent
	if in.Redo != nil {
		err = t.redo(ctx, tx, before, in)
	} else if in.Text != "" && in.MessageID != "" {
		err = t.rewindTo(ctx, tx, in.MessageID)
	}
	if err != nil {
		return err
	}
	if t.sent, err = store.All(ctx, tx, queries.Get("sent"), jsonColumn[llm.Message], t.key.and(t.first)...); err != nil || len(t.sent) == 0 {
		return err
	}
	t.last, _, err = store.One(ctx, tx, queries.Get("shown"), jsonColumn[stored], t.key.and(t.first+len(t.sent)-1)...)
	return err
}

// redo also renames a conversation that was named after the message that goes.
func (t *transcript) redo(ctx context.Context, tx *store.Tx, c Conversation, in Input) error {
	if in.Redo.From == 0 && c.Title == title(c.Messages[0].Text) {
		if err := rename(ctx, tx, t.key, in.Text); err != nil {
			return err
		}
	}
	return t.rewind(ctx, tx, in.Redo.From)
}

func (t *transcript) rewindTo(ctx context.Context, tx *store.Tx, clientID string) error {
	seq, found, err := store.One(ctx, tx, queries.Get("named_message"), store.Column[int], t.key.and(clientID)...)
	if !found {
		return err
	}
	return t.rewind(ctx, tx, seq)
}

// rewind deletes the message with that number, and all after it.
func (t *transcript) rewind(ctx context.Context, tx *store.Tx, seq int) error {
	if seq <= t.first {
		t.first = 0
	}
	_, err := tx.Exec(ctx, queries.Get("delete_messages"), t.key.and(seq)...)
	return err
}

func title(text string) string {
	const most = 80
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 1024)]), " "))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}

// add appends a message, which is not yet stored.
func (t *transcript) add(sent llm.Message, shown stored) {
	t.sent, t.last = append(t.sent, sent), shown
}

// put stores the newest message, and holds the conversation until the given time.
func (t *transcript) put(ctx context.Context, tx *store.Tx, until time.Time) error {
	held, err := tx.Exec(ctx, queries.Get("advance"), t.key.and(t.holder, until, t.first, time.Now())...)
	if err != nil {
		return err
	}
	if held == 0 {
		return tool.Errorf(tool.Conflict, "the conversation was deleted, or another turn has taken it over")
	}
	newest := len(t.sent) - 1
	_, err = tx.Exec(ctx, queries.Get("put_message"),
		t.key.and(t.first+newest, t.last.clientID, store.JSON(t.sent[newest]), store.JSON(t.last), strings.ToLower(t.last.Text))...)
	return err
}

// save stores the newest message, even for a turn that has been stopped.
func (t *transcript) save(ctx context.Context, until time.Time) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	return t.db.Write(ctx, func(tx *store.Tx) error { return t.put(ctx, tx, until) })
}

// keep renews the lease until ctx ends. It calls stop once someone wants that, or the lease is lost.
func (t *transcript) keep(ctx context.Context, stop func()) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for renewed := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		held, err := t.db.ExecUnsynced(ctx, queries.Get("renew"), t.key.and(t.holder, time.Now().Add(lease))...)
		if err == nil && held > 0 {
			renewed = time.Now()
		} else if err == nil || time.Since(renewed) > lease-2*renewEvery {
			stop()
			return
		}
	}
}

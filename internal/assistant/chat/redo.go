package chat

import (
	"context"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// A Redo takes back the end of a conversation, so that a person can edit a message or have the model answer again.
// It never takes back a call that may have changed something: the person and the model must go on knowing of it.
type Redo struct {
	// From is the index of the first message that goes.
	From int
	// Seen is when the conversation was last updated, as far as the person knows.
	Seen time.Time
}

// Acted reports whether the call may have changed something.
func (c Call) Acted() bool {
	return !c.ReadOnly && c.State != Waiting && c.State != Denied && c.Interrupted != Unstarted
}

// Fixed counts the messages that no [Redo] can take back.
func (c Conversation) Fixed() int {
	for i, m := range slices.Backward(c.Messages) {
		if slices.ContainsFunc(m.Calls, Call.Acted) {
			return i + 1
		}
	}
	return 0
}

// Answer gives the index at which the model's last words start, after its last call. To take back only those runs nothing again.
func (c Conversation) Answer() int {
	for i, m := range slices.Backward(c.Messages) {
		if m.Role == User || len(m.Calls) > 0 {
			return i + 1
		}
	}
	return 0
}

// check reads the conversation before the turn has changed it.
func (r *Redo) check(ctx context.Context, tx *store.Tx, in Input) (Conversation, error) {
	c, err := read(ctx, tx, in.Conversation)
	switch {
	case err != nil:
	case !c.Updated.Equal(r.Seen):
		err = tool.Errorf(tool.Conflict, "the conversation has changed since it was read")
	case in.Text == "" && (r.From != c.Answer() || r.From == 0):
		err = tool.Errorf(tool.InvalidInput, "only the last answer can be asked for again")
	case in.Text != "" && (r.From < 0 || r.From >= len(c.Messages) || c.Messages[r.From].Role != User):
		err = tool.Errorf(tool.InvalidInput, "only a person's own message can be edited")
	case r.From < c.Fixed():
		err = tool.Errorf(tool.Conflict, "a tool has run since that message, so it stays. Send a new one")
	}
	return c, err
}

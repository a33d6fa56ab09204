package core

import (
	"context"
	"errors"

	"github.com/toolrack/toolrack/tool"
)

// An Inbox holds calls until a person decides on them in the console.
type Inbox interface {
	// Ask files a question for the context's caller, joins the same one if it waits, or takes its decision, which only one call gets.
	// The error is nil if the call is approved. decidedBy is empty while nobody has decided.
	Ask(ctx context.Context, q Question) (decidedBy string, err error)
}

// A Question asks whether one call may run.
type Question struct {
	CallID, Tool, Description string
	Input                     []byte
	// Subject is the digest of all that the approval is for.
	Subject string
	// ForManager says that a manager other than the caller decides. Otherwise only the caller does.
	ForManager bool
	// Unready, if set, is why the call could not run now. It is returned in the place of an approval, which is then not used up.
	Unready error
}

// ErrNoConsole is how an [Inbox] refuses a question for a caller who has no page to answer it on.
var ErrNoConsole = errors.New("the caller cannot open the console")

type rehearsalKey struct{}

// Rehearsing returns a context for a project's own tests, in which [Request.Approved] stands for a manager's approval too.
func Rehearsing(ctx context.Context) context.Context {
	return context.WithValue(ctx, rehearsalKey{}, true)
}

// takeConsent takes the caller's own word or token, unless the tool needs a manager's.
func (c *activeCall) takeConsent(ctx context.Context, token string) (err error) {
	switch {
	case c.entry.NeedsManager:
		c.Approved = c.Approved && (c.core.replaying(ctx) || ctx.Value(rehearsalKey{}) != nil)
	case token != "" && !c.Approved:
		if c.flaw, err = c.core.approvals.redeem(ctx, token, c.entry, c.Input); err != nil {
			c.core.rates.giveBack(ctx, c.entry)
			return err
		}
		c.Approved = c.flaw == ""
	}
	if c.Approved {
		c.approvedBy = tool.CallerFrom(ctx).User
	}
	return nil
}

// requireApproval asks a person only about input that the tool would take.
func (c *activeCall) requireApproval(ctx context.Context) error {
	if !c.entry.NeedsApproval && !c.entry.NeedsManager || c.Approved {
		return nil
	}
	if err := c.checkWithTool(ctx); err != nil || c.Approved {
		return err
	}
	return c.seekApproval(ctx)
}

// asks reports whether err is the tool's own request for approval.
func (c *activeCall) asks(err error) bool {
	if err == nil || c.Approved {
		return false
	}
	failure := tool.AsError(err)
	return failure.Code == tool.ApprovalRequired && !awaitsPerson(failure)
}

// awaitsPerson reports whether a failure is that of a call which has already been put to a person.
func awaitsPerson(failure *tool.Error) bool {
	return failure.Approval != nil || failure.Code == tool.ApprovalRequired && failure.URL != ""
}

// seekApproval marks the call as approved, or returns the failure that asks for that, which does not count against its rate.
func (c *activeCall) seekApproval(ctx context.Context) error {
	err := c.askInbox(ctx)
	if errors.Is(err, ErrNoConsole) {
		err = c.core.approvals.ask(ctx, c.entry, c.Input, c.flaw)
	}
	if c.Approved = err == nil; !c.Approved {
		c.ran = false
		c.core.rates.giveBack(ctx, c.entry)
	}
	return err
}

func (c *activeCall) askInbox(ctx context.Context) error {
	inbox, forManager := c.core.options.Inbox, c.entry.NeedsManager
	switch {
	case !forManager && (inbox == nil || !c.byLink):
		return ErrNoConsole
	case c.core.replaying(ctx) || ctx.Value(rehearsalKey{}) != nil:
		return tool.Errorf(tool.ApprovalRequired, "%s needs a manager's approval, and has not run", c.Tool)
	case inbox == nil:
		return tool.Errorf(tool.Unavailable, "%s has not run: it needs a manager's approval, and without a database there is no inbox to ask in", c.Tool)
	case c.resumed:
		// A stored call does not know who issued its caller's token, and so who must not approve it.
		return tool.Errorf(tool.ApprovalRequired, "%s has not run: the tool or its rules changed while the call was queued, "+
			"and it needs a manager's approval as it is now. Send it again as a new call", c.Tool)
	}
	decidedBy, err := inbox.Ask(ctx, Question{
		CallID: c.ID, Tool: c.Tool, Description: c.entry.Description, Input: c.Input, Subject: c.digest(ctx), ForManager: forManager,
		Unready: c.checkCaller(ctx),
	})
	if err == nil {
		c.approvedBy = decidedBy
	} else {
		c.deniedBy = decidedBy
	}
	return err
}

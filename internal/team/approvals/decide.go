package approvals

import (
	"context"
	"time"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const mostReason = 1000

// CheckApprover says why someone who sees the request may not approve it.
func (r Request) CheckApprover(approver tool.Caller) error {
	if !r.ForManager {
		return nil
	}
	if approver.User == r.User {
		return tool.Errorf(tool.Denied, "a second person must approve this call, and %s made it. Ask a manager", r.User)
	}
	if person, same := access.ActsAsBoth(approver, r.User, r.issuedBy); same {
		return tool.Errorf(tool.Denied, "a second person must approve this call, and %s could act both as %s, who made it, and as %s, through tokens that they made. "+
			"Ask another manager, with a token from the operator or from OIDC", person, r.User, approver.User)
	}
	return approver.Require(tool.RoleManager, "approve a call")
}

// Approve lets the request's call run once, when its caller makes it again.
func (in *Inbox) Approve(ctx context.Context, id string) (Request, error) {
	return in.decide(ctx, id, "approval.approve", func(r *Request, caller tool.Caller) error {
		if err := r.CheckApprover(caller); err != nil {
			return err
		}
		if r.State != Waiting {
			return r.conflict()
		}
		r.State = Approved
		return nil
	})
}

// Deny refuses a request, or takes back an approval that has not been used. The reason is for its caller, and may be empty.
// Any manager may deny a request that is for one. For its owner to do so withdraws it.
func (in *Inbox) Deny(ctx context.Context, id, reason string) (Request, error) {
	if utf8.RuneCountInString(reason) > mostReason {
		return Request{}, tool.Errorf(tool.InvalidInput, "reason: may have at most %d characters", mostReason)
	}
	return in.decide(ctx, id, "approval.deny", func(r *Request, caller tool.Caller) error {
		if r.State != Waiting && r.State != Approved {
			return r.conflict()
		}
		if r.State, r.Reason = Denied, reason; r.ForManager && r.IsOf(caller) {
			r.State = Withdrawn
		}
		return nil
	})
}

func (in *Inbox) decide(ctx context.Context, id, action string, change func(*Request, tool.Caller) error) (Request, error) {
	caller := tool.CallerFrom(ctx)
	r, err := in.Get(ctx, id)
	if err != nil {
		return r, err
	}
	err = in.db.Write(ctx, func(tx *store.Tx) (err error) {
		if err := lock(ctx, tx, r.owner); err != nil {
			return err
		}
		if r, err = find(ctx, tx, id); err != nil {
			return err
		}
		if err := change(&r, caller); err != nil {
			return err
		}
		r.Decided, r.DecidedBy = time.Now().UTC(), caller.User
		r.Expires = r.Decided.Add(r.lifetime())
		if _, err := tx.Exec(ctx, queries.Get("decide"), r.ID, r.State, r.State != Withdrawn, r.Decided, r.DecidedBy, r.Reason, r.Expires); err != nil {
			return err
		}
		return audit.RecordAct(ctx, tx, audit.Act{
			Tenant: caller.Tenant, Action: action, Target: r.Tool, Detail: map[string]any{"request": r.ID, "user": r.User},
		})
	})
	return r, err
}

// conflict says what has become of a request that is past the decision that was asked for.
func (r Request) conflict() error {
	switch r.State {
	case Expired:
		return tool.Errorf(tool.Conflict, "this request has expired. To ask again, %s makes the call again", r.User)
	case Used:
		return tool.Errorf(tool.Conflict, "%s has already approved this request, and the call has been made", r.DecidedBy)
	}
	return tool.Errorf(tool.Conflict, "%s has already %s this request", r.DecidedBy, r.State)
}

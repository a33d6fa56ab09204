package approvals

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// managerLifetime is how long a manager has to decide, and then the caller to call again.
	managerLifetime = 24 * time.Hour
	// mostListed bounds a list of waiting requests, and mostRecent one of the others.
	mostListed, mostRecent = 200, 30
)

// A State is how far a request has come.
type State string

// The states. An approved request becomes Used when its call is made again.
const (
	Waiting   State = "waiting"
	Approved  State = "approved"
	Used      State = "used"
	Denied    State = "denied"
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
)

// A Request is a call that needs a person's decision.
type Request struct {
	ID          string          `json:"id"`
	Tool        string          `json:"tool"`
	Description string          `json:"description" doc:"The tool's, when the request was made."`
	User        string          `json:"user"`
	Agent       string          `json:"agent,omitempty"`
	Input       json.RawMessage `json:"input"`
	ForManager  bool            `json:"forManager" doc:"A manager other than the caller decides. Otherwise only the caller does."`
	State       State           `json:"state" enum:"waiting,approved,used,denied,withdrawn,expired"`
	Created     time.Time       `json:"created"`
	Expires     time.Time       `json:"expires"`
	Decided     time.Time       `json:"decided,omitzero" required:"false"`
	DecidedBy   string          `json:"decidedBy,omitempty"`
	Reason      string          `json:"reason,omitempty"`
	Call        string          `json:"call,omitempty" doc:"The id of the call that was given the decision."`

	owner    string
	issuedBy []string
}

func (r *Request) fields() []any {
	return []any{
		&r.ID, &r.owner, &r.ForManager, &r.Tool, &r.User, &r.Agent, store.JSON(&r.issuedBy), &r.State, store.Time(&r.Created), store.Time(&r.Expires),
		store.Time(&r.Decided), &r.DecidedBy, &r.Reason, &r.Call, &r.Description, (*[]byte)(&r.Input),
	}
}

// ownerOf tells people apart. A token that someone else made in a person's name is another owner.
func ownerOf(caller tool.Caller) string {
	return cache.Digest(fmt.Sprintf("%q %q %q", caller.Tenant, caller.User, caller.Person))
}

// IsOf reports whether the request is the caller's own.
func (r Request) IsOf(caller tool.Caller) bool { return r.owner == ownerOf(caller) }

// Page is the path of the request in the console.
func (r Request) Page() string { return "/console/approvals/" + r.ID }

func (r Request) lifetime() time.Duration {
	if r.ForManager {
		return managerLifetime
	}
	return core.ApprovalLifetime
}

// visible gives the arguments of the query of that name, and then more.
func visible(ctx context.Context, more ...any) []any {
	caller := tool.CallerFrom(ctx)
	return append([]any{caller.Tenant, ownerOf(caller), caller.Role.AtLeast(tool.RoleManager)}, more...)
}

func read(ctx context.Context, from store.Reader, input, which string, args ...any) ([]Request, error) {
	requests, err := store.All(ctx, from, queries.Get("select", input, "visible", which), (*Request).fields, visible(ctx, args...)...)
	for i, r := range requests {
		if (r.State == Waiting || r.State == Approved) && !time.Now().Before(r.Expires) {
			requests[i].State = Expired
		}
	}
	return requests, err
}

func find(ctx context.Context, from store.Reader, id string) (Request, error) {
	found, err := read(ctx, from, "with_input", "by_id", id)
	if err != nil {
		return Request{}, err
	} else if len(found) == 0 {
		return Request{}, tool.Errorf(tool.NotFound, "there is no request %.40q for %s. It is someone else's, or so old that it has been deleted", id, tool.CallerFrom(ctx).User)
	}
	return found[0], nil
}

// Get returns a request to its owner and, if it is for a manager, to the tenant's managers.
func (in *Inbox) Get(ctx context.Context, id string) (Request, error) { return find(ctx, in.db, id) }

// Waiting lists the requests that the caller sees and nobody has decided, the oldest first.
func (in *Inbox) Waiting(ctx context.Context) ([]Request, error) {
	return read(ctx, in.db, "with_input", "waiting", time.Now(), mostListed)
}

// Overview gives the requests of [Inbox.Waiting], and the latest of the others. Each has only the first bytes of its input.
func (in *Inbox) Overview(ctx context.Context) (waiting, recent []Request, err error) {
	now := time.Now()
	if waiting, err = read(ctx, in.db, "without_input", "waiting", now, mostListed); err == nil {
		recent, err = read(ctx, in.db, "without_input", "ended", now, mostRecent)
	}
	return waiting, recent, err
}

// Count gives the number of waiting requests that the caller may approve.
func (in *Inbox) Count(ctx context.Context) (int, error) {
	fields := func(r *Request) []any { return []any{&r.owner, &r.ForManager, &r.User, store.JSON(&r.issuedBy)} }
	waiting, err := store.All(ctx, in.db, queries.Get("deciders", "visible", "waiting"), fields, visible(ctx, time.Now(), mostListed)...)
	return len(slices.DeleteFunc(waiting, func(r Request) bool { return r.CheckApprover(tool.CallerFrom(ctx)) != nil })), err
}

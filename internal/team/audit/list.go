package audit

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
	// afterAll sorts after every id.
	afterAll = "z"
)

// A Page chooses a part of the log, newest first. Each field may be left zero.
type Page struct {
	// Since is included, and Until is not.
	Since, Until time.Time
	// Cursor is what the page before returned as next.
	Cursor string
	// Limit is 50 by default, and at most 1000.
	Limit int
}

// Succeeded is the [Filter.Code] of the calls that have none. Listings and metrics show them so.
const Succeeded tool.Code = "ok"

// A Filter chooses calls. An empty field matches all.
type Filter struct {
	Tool, User, Agent string
	Code              tool.Code
	Page
}

// An idRange is the ids from first up to below, of which a page has the newest.
type idRange struct {
	first, below string
	limit        int
}

func (page Page) idRange() (idRange, error) {
	s := idRange{firstID(page.Since), cmp.Or(page.Cursor, afterAll), cmp.Or(page.Limit, defaultLimit)}
	if s.limit < 0 || s.limit > maxLimit {
		return s, tool.Errorf(tool.InvalidInput, "limit: expected 1 to %d, not %d", maxLimit, s.limit)
	}
	if page.Cursor != "" && timeOf(page.Cursor).IsZero() {
		return s, tool.Errorf(tool.InvalidInput, "cursor: expected the one that the page before gave")
	}
	if !page.Until.IsZero() {
		s.below = min(s.below, firstID(page.Until))
	}
	return s, nil
}

// owner gives the user and agent whose calls alone the caller may see. Both are empty for a manager.
func owner(caller tool.Caller) (user, agent string, err error) {
	switch {
	case caller.Role.AtLeast(tool.RoleManager):
		return "", "", nil
	case caller.User == "":
		return "", "", tool.Errorf(tool.Denied, "a caller with no name has no calls of its own to read")
	}
	return caller.User, caller.Agent, nil
}

// MayRead reports whether reader may see a call that caller made.
func MayRead(reader, caller tool.Caller) bool {
	user, agent, err := owner(reader)
	return err == nil && reader.Tenant == caller.Tenant && cmp.Or(user, caller.User) == caller.User && cmp.Or(agent, caller.Agent) == caller.Agent
}

// A storedRun is a row of call_runs, without its bodies.
type storedRun struct {
	seq    int64
	key    Call
	lastID string
	heads  []byte
}

func (r *storedRun) fields() []any {
	return []any{&r.seq, &r.key.Tenant, &r.key.User, &r.key.Agent, &r.key.Tool, &r.key.Code, &r.lastID, &r.heads}
}

// A foundCall is a call in its run.
type foundCall struct {
	head
	run      *storedRun
	position int
}

// find gives the newest calls of a range that match a filter, and says whether there may be more.
func (l *Log) find(ctx context.Context, filter Filter, s idRange) (found []foundCall, more bool, err error) {
	if err := l.fold(ctx); err != nil {
		return nil, false, err
	}
	query := queries.Get("select_runs", filter.index(), "newest_runs")
	endingIn := func(first, below string, limit int) ([]storedRun, error) {
		return store.All(ctx, l.db, query, (*storedRun).fields,
			tool.CallerFrom(ctx).Tenant, first, below, limit, filter.Tool, filter.User, filter.Agent, filter.Code, s.below)
	}
	runs, err := endingIn(s.first, s.below, s.limit+1)
	if more = len(runs) > s.limit; more {
		// Older calls may have newer ones between them, in runs that were not read.
		s.first = runs[s.limit].lastID
	}
	if err == nil && s.below != afterAll {
		var straddling []storedRun
		straddling, err = endingIn(s.below, firstID(timeOf(s.below[:idLength]).Add(runSpan)), math.MaxInt32)
		runs = append(runs, straddling...)
	}
	for i := range runs {
		d := decoder{rest: runs[i].heads}
		for position := 0; d.more(); position++ {
			if h := d.head(); string(h.id) >= s.first && string(h.id) < s.below {
				found = append(found, foundCall{h, &runs[i], position})
			}
		}
		err = cmp.Or(err, d.err)
	}
	// A durable call can be recorded again after a crash. Its first entry stands.
	slices.SortFunc(found, func(a, b foundCall) int {
		return cmp.Or(bytes.Compare(b.id, a.id), cmp.Compare(a.run.seq, b.run.seq), a.position-b.position)
	})
	found = slices.CompactFunc(found, func(a, b foundCall) bool { return bytes.Equal(a.id, b.id) })
	return found[:min(len(found), s.limit)], more || len(found) > s.limit, err
}

// index names the one that is likely to be the narrowest.
func (f Filter) index() string {
	switch {
	case f.Code != "" && f.Code != Succeeded:
		return "by_code"
	case f.Tool != "":
		return "by_tool"
	case f.User != "":
		return "by_user"
	case f.Agent != "":
		return "by_agent"
	}
	return "by_time"
}

// Calls lists calls without their input and result. A manager sees the tenant's, and others their own.
// Next is empty on the last page.
func (l *Log) Calls(ctx context.Context, filter Filter) (calls []Call, next string, err error) {
	user, agent, err := owner(tool.CallerFrom(ctx))
	if err != nil {
		return nil, "", err
	}
	s, err := filter.idRange()
	if err != nil {
		return nil, "", err
	}
	user, agent = cmp.Or(user, filter.User), cmp.Or(agent, filter.Agent)
	if filter.User != "" && filter.User != user || filter.Agent != "" && filter.Agent != agent {
		return []Call{}, "", nil
	}
	filter.User, filter.Agent = user, agent
	found, more, err := l.find(ctx, filter, s)
	if err != nil {
		return nil, "", err
	}
	calls = make([]Call, len(found))
	for i, one := range found {
		if calls[i] = one.call(one.run.key); more {
			next = calls[i].ID
		}
	}
	return calls, next, nil
}

// Call returns one call with its input and result. One that the caller may not see is not found.
func (l *Log) Call(ctx context.Context, id string) (Call, error) {
	user, agent, err := owner(tool.CallerFrom(ctx))
	if err != nil {
		return Call{}, err
	}
	missing := tool.Errorf(tool.NotFound, "there is no call %q", id)
	if timeOf(id).IsZero() {
		return Call{}, missing
	}
	found, _, err := l.find(ctx, Filter{User: user, Agent: agent}, idRange{id, id + "0", maxLimit})
	if err != nil || len(found) == 0 {
		return Call{}, cmp.Or[error](err, missing)
	}
	bodies, kept, err := store.One(ctx, l.db, queries.Get("bodies"), store.Column[[]byte], found[0].run.seq, found[0].run.lastID)
	if !kept {
		return Call{}, cmp.Or[error](err, missing)
	}
	d, call := decoder{rest: bodies}, found[0].call(found[0].run.key)
	if call.Dropped = len(bodies) == 0; call.Dropped {
		return call, nil
	}
	d.skip(bodyTexts * found[0].position)
	call.Input, call.Result = d.text(), d.text()
	return call, d.err
}

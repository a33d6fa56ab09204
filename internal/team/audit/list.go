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

// A storedRun is a row of call_runs, without its bodies.
type storedRun struct {
	seq    int64
	key    Call
	lastID string
	heads  []byte
}

func (r *storedRun) fields() []any {
	return []any{&r.seq, &r.key.Tenant, &r.key.User, &r.key.Agent, &r.key.Tool, &r.key.Code, &r.lastID, &r.heads, &r.key.ApprovedBy, &r.key.DeniedBy}
}

// A foundCall is a call in its run.
type foundCall struct {
	head
	run      *storedRun
	position int
}

// runs gives those that hold the newest calls of a range. Where there may be more, it narrows the range to what they hold whole.
func (l *Log) runs(ctx context.Context, from selection, s *idRange) (runs []storedRun, more bool, err error) {
	endingIn := func(first, below string, limit int) ([]storedRun, error) {
		query, args := from.query("select_runs", "newest_runs", first, below, s.below, int64(limit))
		return store.All(ctx, l.db, query, (*storedRun).fields, args...)
	}
	runs, err = endingIn(s.first, s.below, s.limit+1)
	if more = len(runs) > s.limit; more {
		// Older calls may have newer ones between them, in runs that were not read.
		s.first = runs[s.limit].lastID
	}
	if err != nil || s.below == afterAll {
		return runs, more, err
	}
	straddling, err := endingIn(s.below, firstID(timeOf(s.below[:idLength]).Add(runSpan)), math.MaxInt32)
	return append(runs, straddling...), more, err
}

// find gives the newest calls of a range that match a filter and that the caller may see, and says whether there may be more.
func (l *Log) find(ctx context.Context, filter Filter, s idRange) (found []foundCall, more bool, err error) {
	selections, err := selectionsFor(tool.CallerFrom(ctx), filter)
	if err != nil {
		return nil, false, err
	}
	if err := l.fold(ctx); err != nil {
		return nil, false, err
	}
	var runs []storedRun
	for _, from := range selections {
		some, cut, err := l.runs(ctx, from, &s)
		if err != nil {
			return nil, false, err
		}
		runs, more = append(runs, some...), more || cut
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

// Calls lists calls without their input, result and details. A manager sees the tenant's, and others their own.
// A developer also sees the failures of uploaded toolsets, within their namespaces. Next is empty on the last page.
func (l *Log) Calls(ctx context.Context, filter Filter) (calls []Call, next string, err error) {
	s, err := filter.idRange()
	if err != nil {
		return nil, "", err
	}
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

// Call returns one call with its input, result and details. One that the caller may not see is not found.
func (l *Log) Call(ctx context.Context, id string) (Call, error) {
	missing := tool.Errorf(tool.NotFound, "there is no call %q", id)
	if timeOf(id).IsZero() {
		return Call{}, missing
	}
	found, _, err := l.find(ctx, Filter{}, idRange{id, id + "0", maxLimit})
	if err != nil || len(found) == 0 {
		return Call{}, cmp.Or[error](err, missing)
	}
	type stored struct {
		bodies []byte
		calls  int
	}
	run, kept, err := store.One(ctx, l.db, queries.Get("bodies"), func(s *stored) []any { return []any{&s.bodies, &s.calls} }, found[0].run.seq, found[0].run.lastID)
	if !kept {
		return Call{}, cmp.Or[error](err, missing)
	}
	d, call := decoder{rest: run.bodies}, found[0].call(found[0].run.key)
	if call.Dropped = len(run.bodies) == 0; call.Dropped {
		return call, nil
	}
	d.skip(bodyTexts * found[0].position)
	call.Input, call.Result = d.text(), d.text()
	d.skip(bodyTexts * (run.calls - found[0].position - 1))
	call.Details = d.detailsOf(id)
	return call, d.err
}

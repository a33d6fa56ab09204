package audit

import (
	"cmp"
	"context"
	"strings"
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

// A Page chooses a stretch of the log, newest first. Each field may be left zero.
type Page struct {
	// Since is included, and Until is not.
	Since, Until time.Time
	// Cursor is what the page before returned as next.
	Cursor string
	// Limit is 50 by default, and at most 1000.
	Limit int
}

// A Filter chooses calls. An empty field matches all.
type Filter struct {
	Tool, User, Agent string
	Code              tool.Code
	Page
}

// readPage runs a query whose first four parameters are the tenant, two bounds on the id, and a limit.
func readPage[T any](ctx context.Context, db *store.DB, page Page, query store.Query, fields func(*T) []any, id func(T) string, args ...any) ([]T, string, error) {
	limit, below := cmp.Or(page.Limit, defaultLimit), cmp.Or(page.Cursor, afterAll)
	if limit < 0 || limit > maxLimit {
		return nil, "", tool.Errorf(tool.InvalidInput, "limit: expected 1 to %d, not %d", maxLimit, limit)
	}
	if page.Cursor != "" && timeOf(page.Cursor).IsZero() {
		return nil, "", tool.Errorf(tool.InvalidInput, "cursor: expected the one that the page before gave")
	}
	if !page.Until.IsZero() {
		below = min(below, firstID(page.Until))
	}
	args = append([]any{tool.CallerFrom(ctx).Tenant, firstID(page.Since), below, limit + 1}, args...)
	rows, err := store.All(ctx, db, query, fields, args...)
	if len(rows) <= limit {
		return rows, "", err
	}
	return rows[:limit], id(rows[limit-1]), err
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

type callRow struct {
	Call
	hosts  string
	micros int64
}

func (r *callRow) fields() []any {
	return []any{&r.Tenant, &r.ID, &r.User, &r.Agent, &r.Tool, &r.Toolset, &r.Code, &r.Message, &r.hosts, &r.Version, store.Time(&r.Time), &r.micros}
}

func (r callRow) call() Call {
	r.Hosts, r.Duration = strings.Fields(r.hosts), time.Duration(r.micros)*time.Microsecond
	return r.Call
}

// Calls lists calls without their input and result. A manager sees the tenant's, and others their own.
// Next is empty on the last page.
func (l *Log) Calls(ctx context.Context, filter Filter) (calls []Call, next string, err error) {
	user, agent, err := owner(tool.CallerFrom(ctx))
	if err != nil {
		return nil, "", err
	}
	if err := l.fold(ctx); err != nil {
		return nil, "", err
	}
	// The index that is likely to be the narrowest leads.
	user, agent = cmp.Or(user, filter.User), cmp.Or(agent, filter.Agent)
	index := "by_time"
	switch {
	case filter.User != "" && filter.User != user, filter.Agent != "" && filter.Agent != agent:
		return []Call{}, "", nil
	case filter.Code != "":
		index = "by_code"
	case filter.Tool != "":
		index = "by_tool"
	case user != "":
		index = "by_user"
	case agent != "":
		index = "by_agent"
	}
	rows, next, err := readPage(ctx, l.db, filter.Page, queries.Get("select_calls", index, "in_page", "newest"), (*callRow).fields,
		func(r callRow) string { return r.ID }, filter.Tool, user, agent, filter.Code)
	calls = make([]Call, len(rows))
	for i, row := range rows {
		calls[i] = row.call()
	}
	return calls, next, err
}

// Call returns one call with its input and result. One that the caller may not see is not found.
func (l *Log) Call(ctx context.Context, id string) (Call, error) {
	caller := tool.CallerFrom(ctx)
	user, agent, err := owner(caller)
	if err != nil {
		return Call{}, err
	}
	if err := l.fold(ctx); err != nil {
		return Call{}, err
	}
	fields := func(r *callRow) []any { return append(r.fields(), &r.Input, &r.Result) }
	row, found, err := store.One(ctx, l.db, queries.Get("select_calls", "one_call"), fields, caller.Tenant, id, user, agent)
	if err == nil && !found {
		err = tool.Errorf(tool.NotFound, "there is no call %q", id)
	}
	return row.call(), err
}

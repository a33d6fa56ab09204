package console

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const callsShown, busiestShown = 25, 8

// A loggedCall is an entry of the audit log, as the pages show it.
type loggedCall struct{ audit.Call }

// Ending tells a person's own decision from a failure of the same code.
func (c loggedCall) Ending() ending {
	switch {
	case c.Stopped():
		return ending{c.Code, "Stopped", "warn"}
	case c.DeniedBy != "":
		return ending{c.Code, "Denied", ""}
	}
	return endingOf(cmp.Or(c.Code, audit.Succeeded))
}

// Stopped reads the message, since a call that was given up has no code of its own. No sandboxed tool can give this code.
func (c loggedCall) Stopped() bool {
	_, predicate, _ := strings.Cut(c.Message, " ")
	return c.Code == tool.Unavailable && strings.HasPrefix(predicate, "was cancelled")
}

// Declined says that the entry is only a caller's own no. The input is with the call that asked.
func (c loggedCall) Declined() bool { return c.DeniedBy != "" && c.DeniedBy == c.User && c.Input == "" }

// WholeInput says whether the log still has all of the input.
func (c loggedCall) WholeInput() bool {
	return !c.Dropped && !c.Declined() && (c.Input == "" || json.Valid([]byte(c.Input)))
}

// A nameFilter is a filter by one of the names in the log. Where the list may lack some, the name is typed.
type nameFilter struct {
	Field, Label, Any, Chosen string
	Names                     []string
	partial                   bool
}

func (f nameFilter) Typed() bool { return f.partial || len(f.Names) >= audit.MaxNames }

// Unlisted says that the address names something of which the log has no call.
func (f nameFilter) Unlisted() bool { return f.Chosen != "" && !slices.Contains(f.Names, f.Chosen) }

// nameFilters leaves out those that could narrow nothing.
func nameFilters(caller tool.Caller, filter audit.Filter, names audit.Names) []nameFilter {
	filters := []nameFilter{{"tool", "Tool", "Any", filter.Tool, names.Tools, names.Partial}}
	if filter.User != "" || caller.Role.AtLeast(tool.RoleDeveloper) {
		filters = append(filters, nameFilter{"user", "User", "Anyone", filter.User, names.Users, names.Partial})
	}
	if filter.Agent != "" || len(names.Agents) > 0 {
		filters = append(filters, nameFilter{"agent", "Agent", "Any", filter.Agent, names.Agents, names.Partial})
	}
	return filters
}

// A callsQuery is the filters of the page of calls. Its links carry them, so that the way back has them too.
type callsQuery struct{ url.Values }

// With gives the address of the first page, with one field changed.
func (q callsQuery) With(field, value string) string {
	changed := url.Values{}
	for _, name := range []string{"span", "tool", "user", "agent", "code"} {
		if q.Get(name) != "" {
			changed.Set(name, q.Get(name))
		}
	}
	if changed.Del(field); value != "" {
		changed.Set(field, value)
	}
	return callsQuery{changed}.At("calls")
}

// At gives the address of a page with the same query.
func (q callsQuery) At(page string) string {
	return (&url.URL{Path: prefix + page, RawQuery: q.Encode()}).String()
}

func (c *console) callsPage(w http.ResponseWriter, r *http.Request) error {
	ctx, caller := r.Context(), tool.CallerFrom(r.Context())
	s, err := spanNamed(cmp.Or(word(r, "span"), "day"))
	if err != nil {
		return err
	}
	filter := audit.Filter{
		Tool: word(r, "tool"), User: word(r, "user"), Agent: word(r, "agent"), Code: tool.Code(word(r, "code")),
		Page: audit.Page{Since: s.start(time.Now()), Cursor: word(r, "cursor"), Limit: callsShown},
	}
	calls, next, err := c.Audit.Calls(ctx, filter)
	if err != nil {
		return err
	}
	names, err := c.Audit.Names(ctx)
	if err != nil {
		return err
	}
	logged := make([]loggedCall, len(calls))
	for i, call := range calls {
		logged[i] = loggedCall{call}
	}
	v := view{
		"Title": "Calls", "Filter": filter, "Query": callsQuery{r.URL.Query()}, "Span": s, "Spans": spans, "Endings": endings,
		"NameFilters": nameFilters(caller, filter, names), "ReadsFailures": audit.ReadsFailures(caller), "Calls": logged, "Next": next,
	}
	if err := c.addUsage(ctx, v, filter, s); err != nil {
		return err
	}
	return show(w, r, "calls", v)
}

func (c *console) addUsage(ctx context.Context, v view, filter audit.Filter, s span) error {
	period := audit.Period{Tool: filter.Tool, User: filter.User, Agent: filter.Agent, Code: filter.Code, Since: filter.Since, Step: s.step}
	usage, err := c.Audit.UsageOverTime(ctx, period)
	if err != nil || len(usage) == 0 {
		return err
	}
	v["Charts"] = charts(usage, filter.Since, s)
	// Ranking is a second pass, which is worth its time only to a manager, and not over the longest span.
	if filter.Tool != "" || s.Name == "quarter" || !tool.CallerFrom(ctx).Role.AtLeast(tool.RoleManager) {
		return nil
	}
	byTool, err := c.Audit.UsageByTool(ctx, period)
	v["Busiest"] = byTool[:min(len(byTool), busiestShown)]
	return err
}

func (c *console) callPage(w http.ResponseWriter, r *http.Request) error {
	call, err := c.Audit.Call(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	_, missing := c.Core.Lookup(r.Context(), call.Tool)
	return show(w, r, "call", view{
		"Title": "A call of " + call.Tool, "Call": loggedCall{call}, "Query": callsQuery{r.URL.Query()}, "Callable": missing == nil,
	})
}

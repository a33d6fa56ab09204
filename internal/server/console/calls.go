package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

const busiestShown = 8

// A span is a stretch of time that ends now, with a bar for each step.
type span struct {
	Name, Label string
	step        time.Duration
	steps       int
	layout      string
}

var spans = []span{
	{"hour", "Last hour", time.Minute, 60, "15:04"},
	{"day", "Last 24 hours", time.Hour, 24, "Mon 15:04"},
	{"week", "Last 7 days", 24 * time.Hour, 7, "2 Jan"},
	{"month", "Last 30 days", 24 * time.Hour, 30, "2 Jan"},
	{"quarter", "Last 90 days", 24 * time.Hour, 90, "2 Jan"},
}

var codes = []tool.Code{
	audit.Succeeded,
	tool.InvalidInput, tool.Denied, tool.ApprovalRequired, tool.ConnectionRequired, tool.ToolError,
	tool.Timeout, tool.MemoryLimit, tool.RateLimited, tool.Unavailable,
}

func (c *console) callsPage(w http.ResponseWriter, r *http.Request) error {
	ctx, chosen := r.Context(), cmp.Or(word(r, "span"), "day")
	i := slices.IndexFunc(spans, func(s span) bool { return s.Name == chosen })
	if i < 0 {
		return tool.Errorf(tool.InvalidInput, "span: expected hour, day, week, month or quarter")
	}
	s := spans[i]
	since := time.Now().UTC().Truncate(s.step).Add(-time.Duration(s.steps-1) * s.step)
	filter := audit.Filter{
		Tool: word(r, "tool"), User: word(r, "user"), Agent: word(r, "agent"), Code: tool.Code(word(r, "code")),
		Page: audit.Page{Since: since, Cursor: word(r, "cursor")},
	}
	calls, next, err := c.Audit.Calls(ctx, filter)
	if err != nil {
		return err
	}
	period := audit.Period{Tool: filter.Tool, Since: since, Step: s.step}
	usage, err := c.Audit.UsageOverTime(ctx, period)
	if err != nil {
		return err
	}
	v := view{"Title": "Calls", "Filter": filter, "Span": s, "Spans": spans, "Codes": codes, "Calls": calls, "Charts": charts(usage, since, s)}
	// Ranking is a second pass. It is quick only over a tenant's ready sums, and not over too many of them.
	if filter.Tool == "" && chosen != "quarter" && tool.CallerFrom(ctx).Role.AtLeast(tool.RoleManager) {
		byTool, err := c.Audit.UsageByTool(ctx, period)
		if err != nil {
			return err
		}
		v["Busiest"] = byTool[:min(len(byTool), busiestShown)]
	}
	if next != "" {
		query := r.URL.Query()
		query.Set("cursor", next)
		v["Older"] = prefix + "calls?" + query.Encode() + "#log"
	}
	return show(w, r, "calls", v)
}

func (c *console) callPage(w http.ResponseWriter, r *http.Request) error {
	call, err := c.Audit.Call(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return show(w, r, "call", view{"Title": "A call of " + call.Tool, "Call": call})
}

// A chart is drawn in a box of 100 by 100, which the page stretches.
type chart struct {
	Title, Class, Figure, Peak, From string
	Bars                             []bar
}

type bar struct {
	X, Y, Width, Height float64
	Label               string
}

func charts(usage []audit.Usage, since time.Time, s span) []chart {
	var calls, errors int64
	var spent time.Duration
	for _, u := range usage {
		calls, errors, spent = calls+u.Calls, errors+u.Errors, spent+u.Mean*time.Duration(u.Calls)
	}
	draw := func(title, class string, figure int64, format func(int64) string, of func(audit.Usage) int64) chart {
		c := chart{Title: title, Class: class, Figure: format(figure), From: since.Format(s.layout) + " UTC"}
		var peak int64
		for _, u := range usage {
			peak = max(peak, of(u))
		}
		c.Peak = format(peak)
		slot := 100 / float64(s.steps)
		for _, u := range usage {
			if value := of(u); value > 0 {
				height := max(2, 100*float64(value)/float64(peak))
				label := fmt.Sprintf("%s UTC: %s", u.Start.UTC().Format(s.layout), format(value))
				c.Bars = append(c.Bars, bar{slot * (float64(u.Start.Sub(since)/s.step) + 0.12), 100 - height, slot * 0.76, height, label})
			}
		}
		return c
	}
	return []chart{
		draw("Calls", "calls", calls, humanize.Comma, func(u audit.Usage) int64 { return u.Calls }),
		draw("Errors", "errors", errors, humanize.Comma, func(u audit.Usage) int64 { return u.Errors }),
		draw("Mean latency", "latency", int64(spent)/max(calls, 1),
			func(n int64) string { return duration(time.Duration(n)) }, func(u audit.Usage) int64 { return int64(u.Mean) }),
	}
}

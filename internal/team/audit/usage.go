package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// A Period chooses the calls to sum: those of each step from the one that holds Since.
type Period struct {
	// Tool, User, Agent and Code are as in a [Filter].
	Tool, User, Agent string
	Code              tool.Code
	// Until is now when it is zero.
	Since, Until time.Time
	// Step is a minute, an hour or 24 hours, counted in UTC.
	Step time.Duration
}

// Usage sums calls. One that asked for approval or for its caller's account is no error.
type Usage struct {
	Tool          string
	Start         time.Time
	Calls, Errors int64
	Mean, Slowest time.Duration
}

// UsageOverTime gives one sum for each step that had calls, oldest first. It counts what [Log.Calls] would list.
func (l *Log) UsageOverTime(ctx context.Context, period Period) ([]Usage, error) {
	usage, err := l.usage(ctx, period, "over_time", func(u Usage) any { return u.Start.UnixMicro() })
	for i := range usage {
		usage[i].Tool = period.Tool
	}
	slices.SortFunc(usage, func(a, b Usage) int { return a.Start.Compare(b.Start) })
	return usage, err
}

// UsageByTool gives one sum for each tool that had calls, busiest first. It counts what [Log.Calls] would list.
func (l *Log) UsageByTool(ctx context.Context, period Period) ([]Usage, error) {
	usage, err := l.usage(ctx, period, "per_tool", func(u Usage) any { return u.Tool })
	slices.SortFunc(usage, func(a, b Usage) int { return cmp.Or(cmp.Compare(b.Calls, a.Calls), strings.Compare(a.Tool, b.Tool)) })
	return usage, err
}

// A part is a row of sums. Its usage has only a tool and a start.
type part struct {
	usage Usage
	sum
}

func (p *part) fields() []any {
	return []any{&p.usage.Tool, store.Time(&p.usage.Start), &p.calls, &p.errors, &p.micros, &p.slowest}
}

// usage adds up the parts that have the same key, which is what the grouping groups by.
func (l *Log) usage(ctx context.Context, period Period, grouping string, key func(Usage) any) (usage []Usage, err error) {
	parts, err := l.parts(ctx, period, grouping)
	wholes := map[any]*part{}
	for _, p := range parts {
		if whole := wholes[key(p.usage)]; whole != nil {
			whole.add(p.sum)
		} else {
			wholes[key(p.usage)] = &p
		}
	}
	for _, p := range wholes {
		u := p.usage
		u.Calls, u.Errors, u.Mean, u.Slowest = p.calls, p.errors, time.Duration(p.micros*1000/p.calls), time.Duration(p.slowest*1000)
		usage = append(usage, u)
	}
	return usage, err
}

func (l *Log) parts(ctx context.Context, period Period, grouping string) (parts []part, err error) {
	if !slices.Contains(steps[:], period.Step) {
		return nil, tool.Errorf(tool.InvalidInput, "step: expected 1m, 1h or 24h, not %s", period.Step)
	}
	selections, err := selectionsFor(tool.CallerFrom(ctx), Filter{Tool: period.Tool, User: period.User, Agent: period.Agent, Code: period.Code})
	if err != nil {
		return nil, err
	}
	if err := l.fold(ctx); err != nil {
		return nil, err
	}
	if period.Until.IsZero() {
		period.Until = time.Now()
	}
	since, until := period.Since.Truncate(period.Step), period.Until.Add(period.Step-1).Truncate(period.Step)
	for _, s := range selections {
		query, args := s.query("run_sums", grouping, firstID(since), firstID(until), afterAll, period.Step.Microseconds())
		if s.args == nil && s.filter == (Filter{Tool: period.Tool}) {
			query, args = queries.Get("tenant_sums", grouping), []any{s.tenant, period.Tool, period.Step.Microseconds(), since, until}
		}
		some, err := store.All(ctx, l.db, query, (*part).fields, args...)
		if err != nil {
			return nil, err
		}
		parts = append(parts, some...)
	}
	return parts, nil
}

package audit

import (
	"context"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// A Period chooses the calls to sum: those of each step from the one that holds Since.
type Period struct {
	// Tool is empty for all tools.
	Tool string
	// Until is now when it is zero.
	Since, Until time.Time
	// Step is a minute, an hour or 24 hours, counted in UTC.
	Step time.Duration
}

// Usage sums calls. One that waited for approval is no error.
type Usage struct {
	Tool          string
	Start         time.Time
	Calls, Errors int64
	Mean, Slowest time.Duration
}

// UsageOverTime gives one sum for each step that had calls, oldest first. It counts what [Log.Calls] would list.
func (l *Log) UsageOverTime(ctx context.Context, period Period) ([]Usage, error) {
	return l.usage(ctx, period, "over_time")
}

// UsageByTool gives one sum for each tool that had calls, busiest first. It counts what [Log.Calls] would list.
func (l *Log) UsageByTool(ctx context.Context, period Period) ([]Usage, error) {
	return l.usage(ctx, period, "per_tool")
}

func (l *Log) usage(ctx context.Context, period Period, grouping string) ([]Usage, error) {
	if !slices.Contains(steps[:], period.Step) {
		return nil, tool.Errorf(tool.InvalidInput, "step: expected 1m, 1h or 24h, not %s", period.Step)
	}
	caller := tool.CallerFrom(ctx)
	user, agent, err := owner(caller)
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
	source, args := "tenant_sums", []any{caller.Tenant, period.Tool, period.Step.Microseconds(), since, until}
	if user != "" {
		source, args = "own_sums", append(args[:3], firstID(since), firstID(until), user, agent)
	}
	return store.All(ctx, l.db, queries.Get(source, grouping), func(u *Usage) []any {
		return []any{&u.Tool, store.Time(&u.Start), &u.Calls, &u.Errors, &u.Mean, &u.Slowest}
	}, args...)
}

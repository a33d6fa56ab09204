package console

import (
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// A span is a stretch of time that ends now, with a bar for each step.
type span struct {
	Name, Label string
	step        time.Duration
	steps       int
}

var spans = []span{
	{"hour", "hour", time.Minute, 60},
	{"day", "24 hours", time.Hour, 24},
	{"week", "7 days", 24 * time.Hour, 7},
	{"month", "30 days", 24 * time.Hour, 30},
	{"quarter", "90 days", 24 * time.Hour, 90},
}

func spanNamed(name string) (span, error) {
	for _, s := range spans {
		if s.Name == name {
			return s, nil
		}
	}
	return span{}, tool.Errorf(tool.InvalidInput, "span: expected hour, day, week, month or quarter")
}

func (s span) start(now time.Time) time.Time {
	return now.UTC().Truncate(s.step).Add(-time.Duration(s.steps-1) * s.step)
}

// Daily says that each bar is a day, as UTC counts them.
func (s span) Daily() bool { return s.step == 24*time.Hour }

// ticks are the times at the left end and in the middle of the axis. A day is named by its noon, which has that date nearly everywhere.
func (s span) ticks(since time.Time) []time.Time {
	middle := since.Add(time.Duration(s.steps/2) * s.step)
	if s.Daily() {
		return []time.Time{since.Add(s.step / 2), middle.Add(s.step / 2)}
	}
	return []time.Time{since, middle}
}

// A chart is drawn in a box of 100 by 100, which the page stretches.
type chart struct {
	Title, Class, Figure, Peak string
	// Scale labels the lines across it, from the top.
	Scale []string
	Ticks []time.Time
	Bars  []bar
}

type bar struct {
	X, Y, Width, Height float64
	Start               time.Time
	Figure              string
}

// topFor gives a round number of at least peak, whose half is round too.
func topFor(peak int64) int64 {
	unit := int64(math.Pow10(int(math.Log10(float64(max(peak, 1))))))
	if peak == unit && unit > 1 {
		return peak
	}
	return max(1, (peak+2*unit-1)/(2*unit)) * 2 * unit
}

func charts(usage []audit.Usage, since time.Time, s span) []chart {
	var calls, errors int64
	var spent time.Duration
	for _, u := range usage {
		calls, errors, spent = calls+u.Calls, errors+u.Errors, spent+u.Mean*time.Duration(u.Calls)
	}
	draw := func(title, class string, figure int64, format func(int64) string, of func(audit.Usage) int64) chart {
		var peak int64
		for _, u := range usage {
			peak = max(peak, of(u))
		}
		top, slot := topFor(peak), 100/float64(s.steps)
		c := chart{Title: title, Class: class, Figure: format(figure), Peak: format(peak), Scale: []string{format(top), format(top / 2), "0"}, Ticks: s.ticks(since)}
		for _, u := range usage {
			if value := of(u); value > 0 {
				height := max(2, 100*float64(value)/float64(top))
				c.Bars = append(c.Bars, bar{slot * (float64(u.Start.Sub(since)/s.step) + 0.12), 100 - height, slot * 0.76, height, u.Start, format(value)})
			}
		}
		return c
	}
	return []chart{
		draw("Calls", "calls", calls, humanize.Comma, func(u audit.Usage) int64 { return u.Calls }),
		draw("Errors", "errors", errors, humanize.Comma, func(u audit.Usage) int64 { return u.Errors }),
		draw("Average time", "latency", int64(spent)/max(calls, 1),
			func(n int64) string { return duration(time.Duration(n)) }, func(u audit.Usage) int64 { return int64(u.Mean) }),
	}
}

package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// Tools are the [tools.X] tables, by a tool's name or by a pattern as [path.Match] reads it.
type Tools map[string]Tool

// IsPattern reports whether a key of [Tools] can stand for several tools.
func IsPattern(key string) bool { return strings.ContainsAny(key, "*?[") }

// CheckPattern says what is wrong with a key of [Tools].
func CheckPattern(key string) error {
	if _, err := path.Match(key, ""); err != nil && IsPattern(key) {
		return fmt.Errorf("%.80q is not a valid pattern. Write * for any text, as in \"delete_*\"", key)
	}
	return nil
}

// Covers reports whether a key of [Tools] stands for the tool that its author named so. The listed name counts too.
func Covers(key, name string) bool {
	listed := tool.ListedName(name)
	if !IsPattern(key) {
		return tool.ListedName(key) == listed
	}
	asWritten, _ := path.Match(key, name) // A malformed pattern matches nothing.
	asListed, _ := path.Match(key, listed)
	return key == name || asWritten || asListed
}

// Matching returns the tables that hold for a tool: the patterns' in the order of the file, and then its own.
func (t Tools) Matching(name string) []Tool {
	var patterns, own []Tool
	for key, table := range t {
		switch {
		case !Covers(key, name):
		case IsPattern(key):
			patterns = append(patterns, table)
		default:
			own = append(own, table)
		}
	}
	byLine := func(a, b Tool) int { return cmp.Compare(a.Line, b.Line) }
	slices.SortFunc(patterns, byLine)
	slices.SortFunc(own, byLine)
	return append(patterns, own...)
}

// For returns all that holds for a tool as one table.
func (t Tools) For(name string) Tool { return Merge(t.Matching(name)) }

// Merge gives the strictest approval, limits and rate of several tables. Of their contexts, a later one is laid over an earlier.
func Merge(tables []Tool) (all Tool) {
	for _, t := range tables {
		all.Limits = all.Limits.Stricter(t.Limits)
		all.Approval, all.ByManager = all.Approval || t.Approval, all.ByManager || t.ByManager
		all.Idempotent, all.ReadOnly = all.Idempotent || t.Idempotent, all.ReadOnly || t.ReadOnly
		if t.Rate.interval() > all.Rate.interval() {
			all.Rate = t.Rate
		}
		if all.Context == nil && t.Context != nil {
			all.Context = map[string]any{}
		}
		maps.Copy(all.Context, t.Context)
	}
	return all
}

// interval is the time between calls in the long run.
func (r Rate) interval() time.Duration { return r.Period / time.Duration(max(r.Calls, 1)) }

// ParseRate reads a rate such as "30/min".
func ParseRate(text string) (Rate, error) {
	if rate, ok := parseRate(text); ok {
		return rate, nil
	}
	return Rate{}, fmt.Errorf("expected %s, but found %.40q", rateHint, text)
}

// Stricter returns the lower of each limit that a tool can have of its own. One that is unset yields to the other.
func (l Limits) Stricter(other Limits) Limits {
	l.Timeout, l.CPU, l.Result = lower(l.Timeout, other.Timeout), lower(l.CPU, other.CPU), lower(l.Result, other.Result)
	return l
}

func lower[T ~int64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

type imposedKey struct{}

// Impose returns a context whose call has no more than these limits. It serves for tools that were loaded under other settings.
func Impose(ctx context.Context, limits Limits) context.Context {
	return context.WithValue(ctx, imposedKey{}, limits)
}

// In returns the limits of the context's call: l, or what [Impose] has made of them.
func (l Limits) In(ctx context.Context) Limits {
	if imposed, ok := ctx.Value(imposedKey{}).(Limits); ok {
		return l.Stricter(imposed)
	}
	return l
}

// approval reads true, false or "manager".
func (d *decoder) approval(n *node) (needed, byManager bool) {
	if n == nil {
		return false, false
	}
	if needed, ok := n.value.(bool); ok {
		return needed, false
	}
	byManager = scalar(d, n, `true, false or "manager"`, func(text string) (bool, bool) { return true, text == "manager" })
	return byManager, byManager
}

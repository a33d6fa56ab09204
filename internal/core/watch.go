package core

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

// A Watch is what an operator adds to every call: a bound on all of them together, metrics, a span and a line in the log.
type Watch struct {
	Budget  *shed.Budget
	Metrics *telemetry.Metrics
	// Tracer and Log may be nil.
	Tracer *telemetry.Tracer
	Log    *slog.Logger

	running atomic.Int64
}

// Running counts the calls that have begun, and are not yet in the audit log.
func (w *Watch) Running() int64 { return w.running.Load() }

// Watch puts all calls under w. It is called before the first of them.
func (c *Core) Watch(w *Watch) { c.watch = w }

// Overloaded is the failure of what was shed. The bound is named in the plural.
func Overloaded(what, bound string) *tool.Error {
	failure := tool.Errorf(tool.Unavailable, "%s has not run: the server has too many %s in flight. Try again in a second", what, bound)
	failure.RetryAfter = time.Second
	return failure
}

// missed counts a call of a tool that was not found. Its name is the caller's own text, and so is no label.
func (w *Watch) missed(ctx context.Context, err error) {
	if w != nil {
		w.Metrics.Called(tool.CallerFrom(ctx).Tenant, "", telemetry.CodeOf(err), 0)
	}
}

func (c *Core) performWatched(ctx context.Context, entry *Entry, req Request) (tool.Result, error) {
	w, caller := c.watch, tool.CallerFrom(ctx)
	if w == nil {
		return c.perform(ctx, entry, req)
	}
	// A tool that makes calls must not keep those out.
	if !caller.Local && !entry.Nests() {
		if req.stage == admitted {
			w.Budget.Insist(caller.Tenant, 1)
		} else if !w.Budget.Take(caller.Tenant, 1) {
			// This skips the audit log, which may be the very thing that is slow.
			w.Metrics.Shed(caller.Tenant, "calls")
			return tool.Result{}, Overloaded(entry.Name, "calls")
		}
		defer w.Budget.Give(caller.Tenant, 1)
	}
	w.running.Add(1)
	defer w.running.Add(-1)

	started := time.Now()
	ctx, span := w.Tracer.StartCall(ctx, caller.Tenant, entry.Name)
	result, err := c.perform(ctx, entry, req)
	id, code, took := result.ID, telemetry.CodeOf(err), time.Since(started)
	if err != nil {
		id = tool.AsError(err).CallID
	}
	span.EndCall(id, code)
	if req.stage == admitting && err == nil {
		return result, nil // It is counted when it has run.
	}
	w.Metrics.Called(caller.Tenant, entry.Name, code, took)
	if w.Log != nil {
		w.Log.LogAttrs(ctx, slog.LevelInfo, "call", slog.String("id", id), slog.String("tenant", caller.Tenant), slog.String("tool", entry.Name),
			slog.String("code", string(code)), slog.Float64("seconds", took.Seconds()), slog.String("trace_id", span.TraceID()))
	}
	return result, err
}

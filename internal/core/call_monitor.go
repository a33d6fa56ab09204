package core

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

// A Monitor is what an operator adds to every call: a bound on all of them together, metrics, a span and a line in the log.
type Monitor struct {
	Budget  *shed.Budget
	Metrics *telemetry.Metrics
	// Tracer and Log may be nil.
	Tracer *telemetry.Tracer
	Log    *slog.Logger

	running atomic.Int64
}

// Running counts the calls that have begun, and are not yet in the audit log.
func (m *Monitor) Running() int64 { return m.running.Load() }

// Overloaded is the failure of what was shed. The bound is named in the plural.
func Overloaded(what, bound string) *tool.Error {
	failure := tool.Errorf(tool.Unavailable, "%s has not run: the server has too many %s in flight. Try again in a second", what, bound)
	failure.RetryAfter = time.Second
	return failure
}

// missed counts a call of a tool that was not found. Its name is the caller's own text, and so is no label.
func (m *Monitor) missed(tenant string, err error) {
	if m != nil {
		m.Metrics.Called(tenant, "", telemetry.CodeOf(err), 0)
	}
}

// takePlace counts the call against the bound on all calls together.
func (c *activeCall) takePlace() error {
	if m := c.core.options.Monitor; c.budgeted && !m.Budget.Take(c.tenant, 1) {
		m.Metrics.Shed(c.tenant, "calls")
		return Overloaded(c.Tool, "calls")
	}
	return nil
}

// start starts the clock, the span and the list of hosts, and returns the context that the call runs in.
func (c *activeCall) start(ctx context.Context) context.Context {
	c.started = time.Now()
	if m := c.core.options.Monitor; m != nil {
		m.running.Add(1)
		ctx, c.span = m.Tracer.StartCall(ctx, c.tenant, c.Tool)
	}
	if c.core.options.Audit == nil {
		return ctx
	}
	c.trail = &guard.Trail{Context: ctx}
	return c.trail
}

// report ends the span, and counts and logs the call.
func (c *activeCall) report(ctx context.Context, err error) {
	m := c.core.options.Monitor
	if m == nil {
		return
	}
	id, code, took := c.ID, telemetry.CodeOf(err), time.Since(c.started)
	if err != nil {
		id = tool.AsError(err).CallID
	}
	c.span.EndCall(id, code)
	m.Metrics.Called(c.tenant, c.Tool, code, took)
	if m.Log != nil {
		m.Log.LogAttrs(ctx, slog.LevelInfo, "call", slog.String("id", id), slog.String("tenant", c.tenant), slog.String("tool", c.Tool),
			slog.String("code", string(code)), slog.Float64("seconds", took.Seconds()), slog.String("trace_id", c.span.TraceID()))
	}
}

// release gives back the places of a call that has started.
func (c *activeCall) release() {
	c.leaveQuota()
	if m := c.core.options.Monitor; m != nil {
		m.running.Add(-1)
		if c.budgeted {
			m.Budget.Give(c.tenant, 1)
		}
	}
}

package toolrack

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

const (
	readyPath   = "/readyz"
	metricsPath = "/metrics"

	// readyFor is how long the database's answer stands, since anyone may ask for it.
	readyFor    = time.Second
	pingTimeout = 2 * time.Second
	// peekBytes is how much is read of a body of unknown length, to tell a short one from a long one.
	peekBytes = 16 << 10
	// recordGrace is how long cancelled calls get to reach the audit log.
	recordGrace = 2 * time.Second
)

// Operation is how a server behaves under load and as it stops. A field that is zero has its default.
type Operation struct {
	// MaxCalls bounds the calls in flight of all tenants together: 4,096 by default. A local caller's do not count.
	MaxCalls int
	// MaxRequestBytes bounds the bodies of the requests in flight: 256 MB by default.
	MaxRequestBytes int64
	// DrainDelay is how long [Rack.Serve] still takes requests after /readyz has begun to fail: none by default.
	DrainDelay time.Duration
	// DrainTimeout is how long running calls then get: 25 seconds by default.
	DrainTimeout time.Duration
	// LogCalls writes a line to [Options.Log] for every call, without its input or result.
	LogCalls bool
}

// operations is the state behind [Operation].
type operations struct {
	watch    *core.Watch
	bodies   *shed.Budget
	draining atomic.Bool

	pinging   sync.Mutex
	pinged    time.Time
	reachable bool
}

func (r *Rack) watchCalls() {
	settings, metrics := r.options.Operation, telemetry.NewMetrics()
	watch := &core.Watch{
		Budget: shed.New(int64(cmp.Or(settings.MaxCalls, 4096))), Metrics: metrics, Tracer: telemetry.NewTracer(Version, r.options.Log),
	}
	if settings.LogCalls {
		watch.Log = r.options.Log
	}
	r.ops.watch, r.ops.bodies = watch, shed.New(cmp.Or(settings.MaxRequestBytes, 256<<20))
	metrics.Gauge("toolrack_calls_in_flight", watch.Running)
	metrics.Gauge("toolrack_request_bytes_in_flight", r.ops.bodies.Used)
	metrics.Gauge("toolrack_workers", sandbox.Running)
	r.core.Watch(watch)
}

// operated puts the operator's routes, the bound on bodies and the client's trace before next.
func (r *Rack) operated(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.ops.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		switch request.URL.Path {
		case readyPath:
			r.serveReadiness(w, request)
			return
		case metricsPath:
			r.serveMetrics(w, request)
			return
		case rest.HealthPath: // It has no caller to charge.
			next(w, request)
			return
		}
		ctx := request.Context()
		// One request may not count for so much that it could never come in.
		if size := min(bodySize(request), r.ops.bodies.Limit()/4); size > 0 {
			tenant := tool.CallerFrom(ctx).Tenant
			if !r.ops.bodies.Take(tenant, size) {
				r.ops.watch.Metrics.Shed(tenant, "request_bytes")
				w.Header().Set("Retry-After", "1")
				rest.ProblemOf(core.Overloaded("the request", "bytes")).Write(w)
				return
			}
			defer r.ops.bodies.Give(tenant, size)
		}
		if parent := request.Header.Get("Traceparent"); parent != "" {
			request = request.WithContext(telemetry.WithParent(ctx, parent, request.Header.Get("Tracestate")))
		}
		next(w, request)
	})
}

// bodySize takes a long body of unknown length for the longest that a call may have.
func bodySize(request *http.Request) int64 {
	if request.ContentLength >= 0 {
		return request.ContentLength
	}
	start, _ := io.ReadAll(io.LimitReader(request.Body, peekBytes)) // the handler meets the error again
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), request.Body), request.Body}
	if len(start) < peekBytes {
		return int64(len(start))
	}
	return rest.MaxRequestBytes
}

// serveReadiness gives no reason, since it needs no token. The log has it.
func (r *Rack) serveReadiness(w http.ResponseWriter, request *http.Request) {
	if r.ops.draining.Load() || r.project != nil && !r.project.Ready() || !r.databaseAnswers(request.Context()) {
		rest.NewProblem(http.StatusServiceUnavailable, tool.Unavailable, "not ready").Write(w)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	io.WriteString(w, `{"status":"ok"}`+"\n") //nolint:errcheck // A client that has left cannot be told.
}

func (r *Rack) databaseAnswers(ctx context.Context) bool {
	db, ops := r.opened().DB, &r.ops
	if db == nil {
		return true
	}
	ops.pinging.Lock()
	defer ops.pinging.Unlock()
	if time.Since(ops.pinged) >= readyFor {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTimeout)
		defer cancel()
		err := db.Ping(ctx)
		if err != nil && (ops.reachable || ops.pinged.IsZero()) {
			r.options.Log.Warn("the server is not ready", "error", err)
		}
		ops.pinged, ops.reachable = time.Now(), err == nil
	}
	return ops.reachable
}

func (r *Rack) serveMetrics(w http.ResponseWriter, request *http.Request) {
	if err := tool.CallerFrom(request.Context()).Require(tool.RoleOperator, "read the metrics"); err != nil {
		rest.ProblemOf(tool.AsError(err)).Write(w)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	r.ops.watch.Metrics.Write(w)
}

// beginDraining fails readiness, and leaves a load balancer the time to notice.
func (r *Rack) beginDraining() {
	r.ops.draining.Store(true)
	if running, delay := r.ops.watch.Running(), r.options.Operation.DrainDelay; running > 0 || delay > 0 {
		r.options.Log.Info("draining", "calls", running)
		time.Sleep(delay)
	}
}

// awaitRecords keeps the database open for the calls that were cancelled.
func (r *Rack) awaitRecords() {
	for deadline := time.Now().Add(recordGrace); r.ops.watch.Running() > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

package server

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/telemetry"
	"github.com/toolrack/toolrack/tool"
)

const (
	metricsPath = "/metrics"

	// readyFor is how long the database's answer stands, since anyone may ask for it.
	readyFor    = time.Second
	pingTimeout = 2 * time.Second
	// peekBytes is how much is read of a body of unknown length, to tell a short one from a long one.
	peekBytes = 16 << 10
)

// withOperations puts the operator's routes, the bound on bodies and the client's trace before next.
func (s *Server) withOperations(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if s.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		switch request.URL.Path {
		case rest.ReadyPath:
			s.serveReadiness(w, request)
			return
		case metricsPath:
			s.serveMetrics(w, request)
			return
		case rest.HealthPath: // It has no caller to charge.
			next(w, request)
			return
		}
		ctx := request.Context()
		// One request may not count for so much that it could never come in.
		if size := min(bodySize(request), s.bodies.Limit()/4); size > 0 {
			tenant := tool.CallerFrom(ctx).Tenant
			if !s.bodies.Take(tenant, size) {
				s.Calls.Metrics.Shed(tenant, "request_bytes")
				w.Header().Set("Retry-After", "1")
				rest.ProblemOf(core.Overloaded("the request", "bytes")).Write(w)
				return
			}
			defer s.bodies.Give(tenant, size)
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
func (s *Server) serveReadiness(w http.ResponseWriter, request *http.Request) {
	if s.draining.Load() || !s.Ready() || !s.databaseAnswers(request.Context()) {
		rest.NewProblem(http.StatusServiceUnavailable, tool.Unavailable, "not ready").Write(w)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	io.WriteString(w, `{"status":"ok"}`+"\n") //nolint:errcheck // A client that has left cannot be told.
}

func (s *Server) databaseAnswers(ctx context.Context) bool {
	if s.DB == nil {
		return true
	}
	s.pinging.Lock()
	defer s.pinging.Unlock()
	if time.Since(s.pinged) >= readyFor {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTimeout)
		defer cancel()
		err := s.DB.Ping(ctx)
		if err != nil && (s.reachable || s.pinged.IsZero()) {
			s.Log.Warn("the server is not ready", "error", err)
		}
		s.pinged, s.reachable = time.Now(), err == nil
	}
	return s.reachable
}

func (s *Server) serveMetrics(w http.ResponseWriter, request *http.Request) {
	if err := tool.CallerFrom(request.Context()).Require(tool.RoleOperator, "read the metrics"); err != nil {
		rest.ProblemOf(tool.AsError(err)).Write(w)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	s.Calls.Metrics.Write(w)
}

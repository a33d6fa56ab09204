package toolrack

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/toolrack/toolrack/internal/rest"
)

const (
	maxRequestBytes = 8 << 20
	// shutdownGrace fits inside the 30 seconds that service managers commonly leave between SIGTERM and SIGKILL.
	shutdownGrace = 25 * time.Second
)

// Handler serves MCP at /mcp, and the REST API. Every route but /healthz demands the rack's token,
// so a rack without one refuses them all.
func (r *Rack) Handler() http.Handler {
	mcp, api := r.mcp(), rest.New(r.core, Version())
	gate := newGate(r.options)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != rest.HealthPath && !gate.admit(w, request) {
			return
		}
		if request.ContentLength > maxRequestBytes {
			rest.TooLarge(maxRequestBytes).Write(w)
			return
		}
		request.Body = http.MaxBytesReader(w, request.Body, maxRequestBytes)
		if request.URL.Path == "/mcp" {
			mcp.ServeHTTP(w, request)
		} else {
			api.ServeHTTP(w, request)
		}
	})
}

// Serve answers on listener with [Rack.Handler] until ctx ends. It then takes no new request,
// and gives running calls 25 seconds to finish before it cancels them.
func (r *Rack) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           r.Handler(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(r.options.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	r.stopListening()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		r.options.Log.Warn("cancelling the calls that are still running", "waited", shutdownGrace)
		return server.Close()
	}
	return nil
}

// ServeStdio speaks MCP with one client, a message on each line, until ctx ends or
// until in has ended and the requests that came from it are answered.
func (r *Rack) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return r.mcp().ServeStdio(ctx, in, out, maxRequestBytes)
}

package toolrack

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/rawio"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/tool"
)

const (
	// shutdownGrace fits inside the 30 seconds that service managers commonly leave between SIGTERM and SIGKILL.
	shutdownGrace = 25 * time.Second

	// These bound the answers that wait for their clients to read them.
	answersInMemory = 32 << 20
	answersOnDisk   = 2 << 30
	readerPatience  = time.Minute
)

// Handler serves MCP at /mcp and /agents/{agent}/mcp, the REST API and, with a database, the console. Every route
// but /healthz, /readyz and those for signing in demands a token, so a rack with no token and no database refuses them all.
func (r *Rack) Handler() http.Handler {
	if calls := r.opened().Durable; calls != nil {
		calls.Start()
	}
	g := &gate{options: r.options, access: r.opened().Access, next: r.TrustedHandler()}
	g.console = r.console(g)
	return g
}

// TrustedHandler is [Rack.Handler] for a program that authenticates requests itself. It checks no token and no origin, and has no console.
// A request acts as the caller in its context (see [tool.WithCaller]), and without one as a manager of the default tenant.
func (r *Rack) TrustedHandler() http.Handler {
	r.linking.Do(r.linkMCP)
	api := rest.New(r.opened().Services, Version())
	answers := &shed.Answers{Memory: shed.New(answersInMemory), Disk: shed.New(answersOnDisk), Patience: readerPatience}
	return r.operated(func(client http.ResponseWriter, request *http.Request) {
		w := answers.Writer(client, tool.CallerFrom(request.Context()).Tenant)
		defer w.Wait()
		agent, isMCP := mcpEndpoint(request.URL.Path)
		if !isMCP {
			api.ServeHTTP(w, request)
			return
		}
		if agent != "" {
			ctx, _, err := r.core.AsAgent(request.Context(), agent)
			if err != nil {
				rest.ProblemOf(tool.AsError(err)).Write(w)
				return
			}
			request = request.WithContext(ctx)
		}
		if rest.LimitBody(w, request, rest.MaxRequestBytes) {
			r.mcp().ServeHTTP(w, request)
		}
	})
}

// mcpEndpoint recognises /mcp and /agents/{agent}/mcp.
func mcpEndpoint(path string) (agent string, ok bool) {
	if path == "/mcp" {
		return "", true
	}
	path, isAgent := strings.CutPrefix(path, "/agents/")
	agent, endpoint, _ := strings.Cut(path, "/")
	return agent, isAgent && agent != "" && endpoint == "mcp"
}

// Serve answers on listener with [Rack.Handler] until ctx ends. It then drains as [Operation] says: /readyz fails,
// the listener closes, and running calls get their time to finish before they are cancelled.
func (r *Rack) Serve(ctx context.Context, listener net.Listener) error {
	if db := r.opened().DB; db != nil {
		if err := db.Reserve(); err != nil {
			r.options.Log.Warn("no room could be set aside for pruning on a full disk", "error", err)
		}
	}
	server := &http.Server{
		Handler:           r.Handler(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(r.options.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(rawio.Listener(listener)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	r.beginDraining()
	defer r.awaitRecords()
	r.stopListening()
	timeout := cmp.Or(r.options.Operation.DrainTimeout, shutdownGrace)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if calls := r.opened().Durable; calls != nil {
		var draining sync.WaitGroup
		draining.Go(func() { calls.Drain(grace) })
		defer draining.Wait()
	}
	if server.Shutdown(grace) != nil {
		r.options.Log.Warn("cancelling the calls that are still running", "waited", timeout.String())
		return server.Close()
	}
	return nil
}

// ServeStdio speaks MCP with one client, a message on each line, until ctx ends or
// until in has ended and the requests that came from it are answered.
func (r *Rack) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return r.mcp().ServeStdio(ctx, in, out, rest.MaxRequestBytes)
}

// FirstToken makes a token for the operator and returns it, unless there is one in the database or in
// [Options.Token], or [Options.NoAuth] is set: then it returns "". Only its hash is kept.
func (r *Rack) FirstToken(ctx context.Context) (string, error) {
	if control := r.opened().Access; control != nil && !r.options.NoAuth {
		return control.EnsureOperator(ctx)
	}
	return "", nil
}

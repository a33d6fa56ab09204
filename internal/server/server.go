// Package server puts MCP, the REST API and the console behind one HTTP handler, and runs it.
package server

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/server/backend"
	"github.com/toolrack/toolrack/internal/server/console"
	"github.com/toolrack/toolrack/internal/server/gate"
	"github.com/toolrack/toolrack/internal/server/mcp"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/tool"
)

// These bound the answers that wait for their clients to read them.
const (
	answersInMemory = 32 << 20
	answersOnDisk   = 2 << 30
	readerPatience  = time.Minute
)

// Options are what a [Server] is made of.
type Options struct {
	backend.Services
	Gate    gate.Options
	Project console.Project
	// Ready reports whether the project's tools can be served.
	Ready func() bool
	// Calls counts the calls in flight, and holds the metrics.
	Calls *core.Monitor

	// These are the fields of the public library's Operation. Zero is the default.
	MaxRequestBytes          int64
	DrainDelay, DrainTimeout time.Duration

	Version func() string
	Log     *slog.Logger
}

// A Server is the interfaces of one rack. It builds each when it is first needed.
type Server struct {
	Options
	mcp      func() *mcp.Server
	linking  sync.Once
	bodies   *shed.Budget
	draining atomic.Bool

	// listening ends when the streams that wait for news must let go of their connections.
	listening     context.Context
	stopListening context.CancelFunc

	pinging   sync.Mutex
	pinged    time.Time
	reachable bool
}

// New returns a server that does not listen yet.
func New(options Options) *Server {
	s := &Server{Options: options, bodies: shed.New(cmp.Or(options.MaxRequestBytes, 256<<20))}
	s.listening, s.stopListening = context.WithCancel(context.Background())
	s.mcp = sync.OnceValue(func() *mcp.Server { return mcp.New(s.listening, s.Core, s.Version()) })
	s.Calls.Metrics.Gauge("toolrack_calls_in_flight", s.Calls.Running)
	s.Calls.Metrics.Gauge("toolrack_request_bytes_in_flight", s.bodies.Used)
	s.Calls.Metrics.Gauge("toolrack_workers", sandbox.Running)
	return s
}

// Close ends the streams of listening clients.
func (s *Server) Close() { s.stopListening() }

// Handler is [Server.TrustedHandler] and the console, behind the gate. It starts the queue of durable calls.
func (s *Server) Handler() http.Handler {
	if s.Durable != nil {
		s.Durable.Start()
	}
	g := gate.New(s.Gate, s.Access, s.OAuth, s.TrustedHandler())
	if s.DB != nil {
		g.Console = console.New(console.Options{
			Services: s.Services, Project: s.Project, Admit: g.Admit, Base: g.Base, Listening: s.listening,
		})
	}
	return g
}

// TrustedHandler routes a request to MCP or the REST API, as the caller in its context.
func (s *Server) TrustedHandler() http.Handler {
	s.linking.Do(s.linkMCP)
	api := rest.New(s.Services, s.Version())
	answers := &shed.Answers{Memory: shed.New(answersInMemory), Disk: shed.New(answersOnDisk), Patience: readerPatience}
	return s.withOperations(func(client http.ResponseWriter, request *http.Request) {
		w := answers.Writer(client, tool.CallerFrom(request.Context()).Tenant)
		defer w.Wait()
		agent, isMCP := mcp.Endpoint(request.URL.Path)
		if !isMCP {
			api.ServeHTTP(w, request)
			return
		}
		if agent != "" {
			ctx, _, err := s.Core.AsAgent(request.Context(), agent)
			if err != nil {
				rest.ProblemOf(tool.AsError(err)).Write(w)
				return
			}
			request = request.WithContext(ctx)
		}
		if rest.LimitBody(w, request, rest.MaxRequestBytes) {
			s.mcp().ServeHTTP(w, request)
		}
	})
}

// linkMCP lets an old client's requests reach the replica that has its call.
func (s *Server) linkMCP() {
	if s.DB != nil && s.DB.IsPostgres() {
		s.mcp().Link(s.Replica.Send)
		s.Replica.Listen(s.mcp().Hear)
	}
}

// ServeStdio speaks MCP with one client.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.mcp().ServeStdio(ctx, in, out, rest.MaxRequestBytes)
}

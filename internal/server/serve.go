package server

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/rawio"
)

const (
	// ShutdownGrace fits inside the 30 seconds that service managers commonly leave between SIGTERM and SIGKILL.
	ShutdownGrace = 25 * time.Second
	// recordGrace is how long cancelled calls get to reach the audit log.
	recordGrace = 2 * time.Second
)

// Serve answers on listener until ctx ends, and then drains.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	if db := s.DB; db != nil {
		if err := db.Reserve(); err != nil {
			s.Log.Warn("no room could be set aside for pruning on a full disk", "error", err)
		}
	}
	server := &http.Server{
		Handler:           s.Handler(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(rawio.Listener(listener)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.beginDraining()
	defer s.awaitRecords()
	s.stopListening()
	timeout := cmp.Or(s.DrainTimeout, ShutdownGrace)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if calls := s.Durable; calls != nil {
		var draining sync.WaitGroup
		draining.Go(func() { calls.Drain(grace) })
		defer draining.Wait()
	}
	if server.Shutdown(grace) != nil {
		s.Log.Warn("cancelling the calls that are still running", "waited", timeout.String())
		return server.Close()
	}
	return nil
}

// beginDraining fails readiness, and leaves a load balancer the time to notice.
func (s *Server) beginDraining() {
	s.draining.Store(true)
	if running, delay := s.Calls.Running(), s.DrainDelay; running > 0 || delay > 0 {
		s.Log.Info("draining", "calls", running)
		time.Sleep(delay)
	}
}

// awaitRecords keeps the database open for the calls that were cancelled.
func (s *Server) awaitRecords() {
	for deadline := time.Now().Add(recordGrace); s.Calls.Running() > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

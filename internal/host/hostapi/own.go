package hostapi

import (
	"context"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// Lend is [guard.Guard.Lend] for the session's guard. It covers the background too, since a client that
// queues its requests sends them from a timer of its own.
func (session *Session) Lend(call context.Context) (end func()) { return session.guard.Lend(call) }

// Under has a new scope's requests decided by g, which comes from the session's guard by [guard.Guard.For].
func (s *Scope) Under(g *guard.Guard) *Scope {
	s.guard = g
	return s
}

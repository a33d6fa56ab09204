package hostapi

import (
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// Grace is how long the requests of a cancelled call may go on while other calls are running. A toolset's calls share
// its modules, so the others may be waiting for the same answer, as they are after `token ??= refresh()`.
const Grace = 30 * time.Second

// CallBegan is told of each call that the worker is given.
func (session *Session) CallBegan() {
	session.mu.Lock()
	defer session.mu.Unlock()
	session.calls++
}

// CallEnded is told when nobody waits for a call any longer. With the last one, all grace ends.
func (session *Session) CallEnded() {
	var over map[*time.Timer]func()
	session.mu.Lock()
	if session.calls--; session.calls == 0 {
		over, session.graced = session.graced, nil
	}
	session.mu.Unlock()
	for timer, end := range over {
		if timer.Stop() {
			end()
		}
	}
}

// afterGrace calls end as soon as no call is running, and after [Grace] at the latest.
func (session *Session) afterGrace(end func()) {
	session.mu.Lock()
	if session.calls == 0 {
		session.mu.Unlock()
		end()
		return
	}
	defer session.mu.Unlock()
	if session.graced == nil {
		session.graced = map[*time.Timer]func(){}
	}
	var timer *time.Timer
	timer = time.AfterFunc(Grace, func() {
		session.mu.Lock()
		delete(session.graced, timer)
		session.mu.Unlock()
		end()
	})
	session.graced[timer] = end
}

// Cancel is [Scope.End] for a call whose caller has left or whose time is up. The scope starts nothing more, and
// closes all but the answers that are still to be read. Those, and the requests in progress, get their [Grace].
func (s *Scope) Cancel() []*guard.Denial {
	s.session.mu.Lock()
	close(s.cancelled)
	open := s.session.take(s.handles, func(h *handle) bool {
		x, isExchange := h.resource.(*exchange)
		return h.lifetime != untilIdle || isExchange && x.uploading.Load()
	})
	unfinished := s.requests > 0 || len(s.handles) > 0
	s.session.mu.Unlock()
	closeAll(open)
	if unfinished {
		s.session.afterGrace(func() { s.End(true) })
	}
	return s.End(!unfinished)
}

// Aborted is closed once nothing of a cancelled call is left running.
func (s *Scope) Aborted() <-chan struct{} { return s.ctx.Done() }

// refusal says why the scope may start nothing, or is nil.
func (s *Scope) refusal() error {
	select {
	case <-s.cancelled:
	case <-s.ctx.Done():
	default:
		return nil
	}
	return errAborted
}

package worker

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

const (
	// cancelGrace is how long a call may keep the engine busy after it was cancelled.
	cancelGrace = 250 * time.Millisecond
	// stuckAfter is how long the engine may go without a poll, in a call that is over its limit, before the worker ends.
	stuckAfter = 500 * time.Millisecond
	// slowTurn is how long a turn may hold back what has been sent.
	slowTurn = time.Millisecond
)

// An overrun is a limit that a call has passed.
type overrun struct {
	call  uint32
	limit string
}

// A meter charges the time spent in JavaScript to the call that the runtime says is running.
type meter struct {
	running *atomic.Uint32
	// stray is what work of no call in flight may spend in one turn.
	stray   time.Duration
	abandon func(overrun)

	mu        sync.Mutex
	left      map[uint32]time.Duration
	cancelled map[uint32]time.Time
	strayLeft time.Duration
	// began and charged are when this stretch of running began and when it was last charged. They are zero at rest.
	began, charged time.Time
	watching       bool
}

func newMeter(stray time.Duration, running *atomic.Uint32, abandon func(overrun)) *meter {
	return &meter{
		running: running, stray: stray, strayLeft: stray, abandon: abandon,
		left: map[uint32]time.Duration{}, cancelled: map[uint32]time.Time{},
	}
}

// open gives a call its budget, unless it was cancelled while it waited its turn.
func (m *meter) open(call uint32, budget time.Duration) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, cancelled := m.cancelled[call]; cancelled {
		return false
	}
	m.left[call] = budget
	return true
}

// close ends a call's budget. What it still runs is stray work.
func (m *meter) close(call uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.left, call)
}

// cancel is called as soon as a cancellation arrives, which may be long before the engine is free to hear of it.
func (m *meter) cancel(call uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cancelled[call] = time.Now()
}

func (m *meter) forget(call uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.cancelled, call)
}

// forgive lets the turn go on briefly after an interrupt, for the sake of the other calls.
func (m *meter) forgive(call uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.left, call)
	delete(m.cancelled, call)
	m.strayLeft, m.charged = cancelGrace/10, time.Now()
}

// resume starts the clock.
func (m *meter) resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began = time.Now()
	m.charged = m.began
	if !m.watching {
		m.watching = true
		time.AfterFunc(stuckAfter, m.watch)
	}
}

// pause stops the clock while the engine waits for the host, and returns what starts it again.
func (m *meter) pause() (resume func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.began.IsZero() {
		return func() {}
	}
	m.spend(time.Now())
	m.began, m.charged = time.Time{}, time.Time{}
	return m.resume
}

// rest ends a turn, which has been charged.
func (m *meter) rest() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began, m.charged, m.strayLeft = time.Time{}, time.Time{}, m.stray
	m.running.Store(0)
}

// charge returns the limit that the running call has passed, if any, and whether the turn is a long one.
func (m *meter) charge() (passed *overrun, slow bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.began.IsZero() {
		return nil, false
	}
	now := time.Now()
	return m.spend(now), now.Sub(m.began) > slowTurn
}

func (m *meter) spend(now time.Time) *overrun {
	call, spent := m.running.Load(), now.Sub(m.charged)
	m.charged = now
	left, inFlight := m.left[call]
	if inFlight {
		m.left[call] = left - spent
	} else {
		m.strayLeft -= spent
	}
	return m.overrun(call, now)
}

func (m *meter) overrun(call uint32, now time.Time) *overrun {
	left, inFlight := m.left[call]
	if !inFlight {
		left = m.strayLeft
	}
	at, cancelled := m.cancelled[call]
	if left < now.Sub(m.charged) || cancelled && min(now.Sub(at), now.Sub(m.began)) > cancelGrace {
		return &overrun{call, wire.LimitCPU}
	}
	return nil
}

// watch ends the worker when one long operation of the engine, such as a huge sort, passes a limit without ever polling.
func (m *meter) watch() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watching = !m.began.IsZero(); !m.watching {
		return
	}
	if now := time.Now(); now.Sub(m.charged) >= stuckAfter {
		if passed := m.overrun(m.running.Load(), now); passed != nil {
			m.abandon(*passed)
		}
	}
	time.AfterFunc(stuckAfter/5, m.watch)
}

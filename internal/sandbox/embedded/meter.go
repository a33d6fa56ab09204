package embedded

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

const (
	// longestStep is the most that counts towards a cancelled call's grace between two polls. One long operation, such as a sort, ends by itself.
	longestStep = 10 * time.Millisecond
	// stuckAfter is how long the engine may work without a poll, in a call that is over its limit, before the worker ends.
	stuckAfter = 500 * time.Millisecond
	// afterInterrupt is how long the rest of an interrupted turn may take.
	afterInterrupt = 25 * time.Millisecond
	// slowTurn is how long a turn may hold back what has been sent.
	slowTurn = time.Millisecond
)

// An overrun is a limit that a call has passed.
type overrun struct {
	call  uint32
	limit string
}

// A meter charges the processor time spent in JavaScript to the call that the runtime says is running.
type meter struct {
	running *atomic.Uint32
	// stray is what work of no call in flight may spend in one turn.
	stray   time.Duration
	abandon func(overrun)

	mu    sync.Mutex
	clock workClock
	left  map[uint32]time.Duration
	// cancelled holds how long each call has run since its cancellation arrived.
	cancelled map[uint32]time.Duration
	strayLeft time.Duration
	// unpolled is the work that the watchdog has seen since the engine last polled.
	unpolled time.Duration
	// began and charged are when this stretch of running began and when it was last charged. They are zero at rest.
	began, charged time.Time
	watching       bool
}

func newMeter(stray time.Duration, running *atomic.Uint32, abandon func(overrun)) *meter {
	return &meter{
		running: running, stray: stray, strayLeft: stray, abandon: abandon,
		left: map[uint32]time.Duration{}, cancelled: map[uint32]time.Duration{},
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
	m.cancelled[call] = 0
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
	m.strayLeft, m.charged = afterInterrupt, time.Now()
}

// resume starts the clock.
func (m *meter) resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began = time.Now()
	m.charged, m.unpolled = m.began, 0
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
	call, spent := m.spend(now)
	m.unpolled = 0
	if ran, cancelled := m.cancelled[call]; cancelled {
		m.cancelled[call] = ran + min(spent, longestStep)
	}
	if m.overBudget(call) || m.overGrace(call) {
		passed = &overrun{call, wire.LimitCPU}
	}
	return passed, now.Sub(m.began) > slowTurn
}

// spend charges the running call for the work done since the last charge.
func (m *meter) spend(now time.Time) (call uint32, spent time.Duration) {
	call, spent = m.running.Load(), m.clock.worked(now.Sub(m.charged), now)
	m.charged = now
	if left, inFlight := m.left[call]; inFlight {
		m.left[call] = left - spent
	} else {
		m.strayLeft -= spent
	}
	return call, spent
}

func (m *meter) overBudget(call uint32) bool {
	if left, inFlight := m.left[call]; inFlight {
		return left < 0
	}
	return m.strayLeft < 0
}

func (m *meter) overGrace(call uint32) bool {
	ran := m.cancelled[call]
	if ran <= wire.GraceAlone {
		return false
	}
	for other := range m.left {
		if _, cancelled := m.cancelled[other]; !cancelled {
			return ran > wire.GraceAmongOthers
		}
	}
	return true
}

// watch ends the worker when one long operation of the engine, such as a huge sort, passes a limit without ever polling.
func (m *meter) watch() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watching = !m.began.IsZero(); !m.watching {
		return
	}
	call, spent := m.spend(time.Now())
	if m.unpolled += spent; m.unpolled >= stuckAfter && m.overBudget(call) {
		m.abandon(overrun{call, wire.LimitCPU})
	}
	time.AfterFunc(stuckAfter/5, m.watch)
}

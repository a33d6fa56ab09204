package program

import (
	"errors"
	"sync"
	"time"
)

// These are the errors of [Process.Wait] for a confined program that was stopped at a limit.
var (
	ErrMemory = errors.New("it passed its memory limit")
	ErrCPU    = errors.New("it passed its cpu limit")
)

// idleShare is the part of a core that a program may always use, so that its housekeeping never adds up to a limit.
const idleShare = 10

// A meter keeps the limits of a confined program.
type meter struct {
	memory int64
	stop   func()

	mu sync.Mutex
	// allowed is zero while the program starts, which has a time limit of its own.
	allowed, spent time.Duration
	passed         error
}

// Allow lets the program spend so much processor time from now on, in place of what it had left.
func (p *Process) Allow(cpu time.Duration) {
	p.meter.mu.Lock()
	defer p.meter.mu.Unlock()
	p.meter.allowed, p.meter.spent = cpu, 0
}

// charge takes what the program has spent in a period, and the memory that it now has.
func (m *meter) charge(spent, period time.Duration, memory int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent = max(m.spent+spent-period/idleShare, 0)
	switch {
	case memory > m.memory:
		m.passed = ErrMemory
	case m.allowed > 0 && m.spent > m.allowed:
		m.passed = ErrCPU
	default:
		return
	}
	m.stop()
}

func (m *meter) verdict() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.passed
}

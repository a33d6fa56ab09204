package embedded

import (
	"sync/atomic"
	"testing"
	"time"
)

func TestWaitingForACoreIsNotCharged(t *testing.T) {
	const budget = 100 * time.Millisecond
	var running atomic.Uint32
	m := newMeter(budget, &running, func(overrun) {})
	m.resume()
	m.charge()
	defer m.rest()
	m.open(1, budget)
	running.Store(1)
	start := processorTime()
	for passed := (*overrun)(nil); passed == nil; passed, _ = m.charge() {
		// Each poll comes a second after the last, as it does in a worker that gets a core only now and then.
		m.mu.Lock()
		m.charged, m.clock.readAt = m.charged.Add(-time.Second), m.clock.readAt.Add(-time.Second)
		m.mu.Unlock()
	}
	if used := processorTime() - start; used < budget-coarsestTick {
		t.Errorf("a limit of %s was passed after %s of work", budget, used)
	}
}

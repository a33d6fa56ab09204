// Package workers keeps apart the callers that must not share a module's state. Each group of them gets workers of
// its own, which start on demand, stop when idle, and are bounded for each tenant and for the server.
package workers

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// What holds where [Limits] are silent.
const (
	DefaultMax  = 64
	DefaultIdle = 5 * time.Minute
)

// Limits are those of a [Budget].
type Limits struct {
	// Max bounds all the workers together, and each stops when it has had no call for Idle.
	Max  int
	Idle time.Duration
	// Quota, if set, bounds the workers of one tenant. Zero is no bound of its own.
	Quota func(tenant string) int
}

// A Budget counts the workers of many a [Set], and stops those that are idle. It is safe for concurrent use.
type Budget struct {
	limits  Limits
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	// mu also guards the budget's slots and sets.
	mu       sync.Mutex
	used     int
	byTenant map[string]int
	// idle holds the slots that have no call, the least recently used first.
	idle list.List
	// vacancy, if anyone waits for room, is closed when a worker next goes idle or ends.
	vacancy chan struct{}
}

// NewBudget returns a budget of which nothing is used.
func NewBudget(limits Limits) *Budget {
	limits.Max, limits.Idle = cmp.Or(limits.Max, DefaultMax), cmp.Or(limits.Idle, DefaultIdle)
	b := &Budget{limits: limits, byTenant: map[string]int{}}
	b.life, b.end = context.WithCancel(context.Background())
	return b
}

// Used is how many workers count against [Limits.Max] now.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Close ends every worker now, and waits until they have gone.
func (b *Budget) Close() {
	b.mu.Lock()
	b.end()
	b.mu.Unlock()
	b.running.Wait()
}

// quota must be asked outside the lock, since it may come from a database.
func (b *Budget) quota(tenant string) int {
	if b.limits.Quota == nil {
		return b.limits.Max
	}
	return cmp.Or(b.limits.Quota(tenant), b.limits.Max)
}

func (b *Budget) hasRoom(tenant string, quota int) bool {
	return b.used < b.limits.Max && b.byTenant[tenant] < quota
}

// An allBusy is the error of a call for which no worker could be stopped.
type allBusy struct {
	error
	vacancy <-chan struct{}
}

func (b *Budget) allBusy(format string, args ...any) error {
	if b.vacancy == nil {
		b.vacancy = make(chan struct{})
	}
	return allBusy{fmt.Errorf(format, args...), b.vacancy}
}

func (b *Budget) announceVacancy() {
	if b.vacancy != nil {
		close(b.vacancy)
		b.vacancy = nil
	}
}

// makeRoom stops idle workers until one more of the tenant's fits.
func (b *Budget) makeRoom(tenant string, quota int) error {
	if b.life.Err() != nil {
		return errors.New("toolrack is shutting down")
	}
	for b.byTenant[tenant] >= quota {
		if !b.evict(func(s *slot) bool { return s.tenant == tenant }) {
			return b.allBusy("all %d workers of the tenant are busy. Try again", quota)
		}
	}
	if b.used >= b.limits.Max && !b.evict(func(*slot) bool { return true }) {
		return b.allBusy("all the server's workers are busy. Try again")
	}
	return nil
}

// evict frees the least recently used of the idle slots that fit, and says whether there was one.
func (b *Budget) evict(fits func(*slot) bool) bool {
	for e := b.idle.Front(); e != nil; e = e.Next() {
		if s := e.Value.(*slot); fits(s) {
			s.retire()
			return true
		}
	}
	return false
}

// A slot is what one worker takes of a budget.
type slot struct {
	budget *Budget
	tenant string
	// forget takes the worker out of its set, and stop ends it.
	forget, stop func()

	calls   int
	retired bool
	// idle is its place among the idle slots, which it has had since idleSince.
	idle      *list.Element
	idleSince time.Time
	timer     *time.Timer
}

// open gives a slot to a worker. run keeps that worker until its context ends.
func (b *Budget) open(tenant string, run func(context.Context), forget func()) *slot {
	ctx, stop := context.WithCancel(b.life)
	s := &slot{budget: b, tenant: tenant, forget: forget, stop: stop}
	s.timer = time.AfterFunc(b.limits.Idle, s.expire)
	b.used++
	b.byTenant[tenant]++
	b.running.Go(func() { run(ctx) })
	return s
}

func (s *slot) enter() {
	s.calls++
	s.wake()
}

func (s *slot) wake() {
	if s.idle != nil {
		s.budget.idle.Remove(s.idle)
		s.idle = nil
	}
}

func (s *slot) leave() {
	switch s.calls--; {
	case s.calls > 0:
	case s.retired:
		s.free()
	default:
		s.idle, s.idleSince = s.budget.idle.PushBack(s), time.Now()
		s.budget.announceVacancy()
	}
}

// expire retires a slot that has been idle for long enough, or else looks again when it could have been.
func (s *slot) expire() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	left := s.budget.limits.Idle
	if s.idle != nil {
		left -= time.Since(s.idleSince)
	}
	if left <= 0 {
		s.retire()
	} else if !s.retired {
		s.timer.Reset(left)
	}
}

// retire lets no further call enter. The slot counts against the bounds until its calls have finished.
func (s *slot) retire() {
	if s.retired {
		return
	}
	s.retired = true
	s.timer.Stop()
	s.forget()
	if s.calls == 0 {
		s.free()
	}
}

func (s *slot) free() {
	b := s.budget
	s.wake()
	s.stop()
	b.used--
	b.announceVacancy()
	if b.byTenant[s.tenant]--; b.byTenant[s.tenant] == 0 {
		delete(b.byTenant, s.tenant)
	}
}

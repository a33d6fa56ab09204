package workers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A Key is equal for callers that may share a worker. The zero Key is that of a caller with no namespace.
type Key struct {
	namespaces string
	// personal is set where the calls use their caller's own credentials. The local user is the empty person.
	personal bool
	person   string
}

// KeyOf returns a caller's key.
func KeyOf(caller tool.Caller) Key {
	if len(caller.Namespaces) == 0 {
		return Key{}
	}
	return Key{namespaces: fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(caller.Namespaces))))}
}

// KeyIn returns the key of the context's call, which is its person's alone if it has their [guard.Own] values.
func KeyIn(ctx context.Context) Key {
	key := KeyOf(tool.CallerFrom(ctx))
	if own := guard.OwnIn(ctx); own != nil {
		key.personal, key.person = true, own.Person
	}
	return key
}

// A Worker is whatever keeps one worker process for a [Set].
type Worker interface{ Close() }

// A Set is the workers of one toolset, by their callers' keys. It is safe for concurrent use.
type Set[W Worker] struct {
	budget *Budget
	tenant string
	perKey int
	start  func(context.Context) (W, error)

	members  map[Key][]*member[W]
	draining bool
}

type member[W Worker] struct {
	*slot
	// own are the values that it was started with, or nil.
	own *guard.Own
	// ready is closed when worker or err is set.
	ready  chan struct{}
	worker W
	err    error
}

// NewSet returns a set whose workers come from start and count as the tenant's.
// A key gets up to perKey of them, as its calls overlap and while the budget has room to spare.
func NewSet[W Worker](budget *Budget, tenant string, perKey int, start func(context.Context) (W, error)) *Set[W] {
	return &Set[W]{budget: budget, tenant: tenant, perKey: perKey, start: start}
}

// Use runs do with one of the key's workers. If it has none to give, the error says why the tool of this name has not started.
//
// A person's worker is started with the context's [guard.Own] values, and is replaced when a call brings other ones.
func (s *Set[W]) Use(ctx context.Context, key Key, name string, do func(W) error) error {
	m, err := s.enterInTurn(ctx, key)
	if err != nil && ctx.Err() != nil {
		return sandbox.Interrupted(ctx.Err(), name, false)
	} else if err != nil {
		return tool.Errorf(tool.Unavailable, "%s has not started: %v", name, err)
	}
	defer s.leave(m)
	select {
	case <-m.ready:
	case <-ctx.Done():
		return sandbox.Interrupted(ctx.Err(), name, false)
	}
	if m.err != nil {
		failure := tool.AsError(m.err)
		return tool.Errorf(failure.Code, "%s has not started: %s", name, failure.Message)
	}
	return do(m.worker)
}

// turnPatience is how long a person's call waits for room. People often outnumber workers, so that is no overload.
const turnPatience = 20 * time.Second

func (s *Set[W]) enterInTurn(ctx context.Context, key Key) (*member[W], error) {
	if !key.personal {
		return s.enter(key, nil)
	}
	for deadline := time.Now().Add(turnPatience); ; {
		m, err := s.enter(key, guard.OwnIn(ctx))
		busy, waits := errors.AsType[allBusy](err)
		if !waits {
			return m, err
		}
		select {
		case <-busy.vacancy:
		case <-time.After(time.Until(deadline)):
			return nil, err
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (s *Set[W]) enter(key Key, own *guard.Own) (*member[W], error) {
	b := s.budget
	b.mu.Lock()
	m, wantsMore := s.leastBusy(key, own)
	if !wantsMore {
		m.enter()
		b.mu.Unlock()
		return m, nil
	}
	b.mu.Unlock()

	quota := b.quota(s.tenant)
	b.mu.Lock()
	defer b.mu.Unlock()
	if m, wantsMore = s.leastBusy(key, own); m == nil || wantsMore && b.hasRoom(s.tenant, quota) {
		if err := b.makeRoom(s.tenant, quota); err != nil {
			return nil, err
		}
		m = s.add(key, own)
	}
	m.enter()
	return m, nil
}

// leastBusy gives nil for a key with no worker. It also says whether another worker would serve the call better.
func (s *Set[W]) leastBusy(key Key, own *guard.Own) (m *member[W], wantsMore bool) {
	// All of a key's workers have the same values.
	for len(s.members[key]) > 0 && !s.members[key][0].own.Equal(own) {
		s.members[key][0].retire()
	}
	members := s.members[key]
	if len(members) == 0 {
		return nil, true
	}
	m = slices.MinFunc(members, func(a, b *member[W]) int { return a.calls - b.calls })
	return m, m.calls > 0 && len(members) < s.perKey
}

func (s *Set[W]) add(key Key, own *guard.Own) *member[W] {
	m := &member[W]{own: own, ready: make(chan struct{})}
	m.slot = s.budget.open(s.tenant, func(ctx context.Context) { s.run(ctx, m) }, func() {
		if s.members[key] = slices.DeleteFunc(s.members[key], func(other *member[W]) bool { return other == m }); len(s.members[key]) == 0 {
			delete(s.members, key)
		}
	})
	if s.members == nil {
		s.members = map[Key][]*member[W]{}
	}
	s.members[key] = append(s.members[key], m)
	return m
}

func (s *Set[W]) run(ctx context.Context, m *member[W]) {
	if m.own != nil {
		ctx = m.own.BetweenCalls(ctx)
	}
	if m.worker, m.err = s.start(ctx); m.err != nil {
		// The next call tries afresh.
		s.budget.mu.Lock()
		m.retire()
		s.budget.mu.Unlock()
		close(m.ready)
		return
	}
	close(m.ready)
	<-ctx.Done()
	m.worker.Close()
}

func (s *Set[W]) leave(m *member[W]) {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	if m.leave(); s.draining && m.calls == 0 {
		m.retire()
	}
}

// Refresh gives later calls new workers. Each of the present ones ends when its calls have finished.
func (s *Set[W]) Refresh() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	for _, members := range s.members {
		for _, m := range slices.Clone(members) {
			m.retire()
		}
	}
}

// Drain ends each worker when its calls have finished. A call that comes later is still served, by a worker that ends with it.
func (s *Set[W]) Drain() {
	s.budget.mu.Lock()
	s.draining = true
	s.budget.mu.Unlock()
	s.Refresh()
}

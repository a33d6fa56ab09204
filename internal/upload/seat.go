package upload

import (
	"container/list"
	"context"
	"errors"
	"time"

	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/tool"
)

// A seat is the place of one worker: a version, for the callers that have one set of namespaces.
type seat struct {
	live     *Live
	audience string
	end      context.CancelFunc

	// ready is closed when tools or err is set.
	ready chan struct{}
	tools map[string]*tool.Tool
	err   error

	// The host's lock guards the rest.
	calls   int
	retired bool
	// resting is its place among the idle seats, which it has had since rested.
	resting *list.Element
	rested  time.Time
	timer   *time.Timer
}

// use holds the caller's seat while do runs.
func (l *Live) use(ctx context.Context, name string, do func(*tool.Tool) error) error {
	s, err := l.take(Audience(tool.CallerFrom(ctx)), name)
	if err != nil {
		return err
	}
	defer s.release()
	select {
	case <-s.ready:
	case <-ctx.Done():
		return sandbox.Interrupted(ctx.Err(), name, false)
	}
	if failure, ok := errors.AsType[*tool.Error](s.err); ok {
		return tool.Errorf(failure.Code, "%s has not started: %s", name, failure.Message)
	} else if s.err != nil {
		return tool.Errorf(tool.Unavailable, "%s has not started: the server could not load its toolset. Its log says why", name)
	}
	t, ok := s.tools[name]
	if !ok {
		return tool.Errorf(tool.Unavailable, "%s has not started: its source no longer gives a tool of that name. Upload it again", name)
	}
	return do(t)
}

func (l *Live) take(audience, name string) (*seat, error) {
	h, tenant := l.host, l.version.Tenant
	if s := l.join(audience); s != nil {
		return s, nil
	}
	// The quota is asked for outside the lock, since it may come from a database.
	share := 0
	if h.options.TenantWorkers != nil {
		share = h.options.TenantWorkers(tenant)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return nil, errClosed()
	}
	s := l.seats[audience]
	if s == nil {
		for share > 0 && h.byTenant[tenant] >= share {
			if !h.evict(func(s *seat) bool { return s.live.version.Tenant == tenant }) {
				return nil, tool.Errorf(tool.Unavailable, "%s has not started: all %d workers of the tenant are busy. Try again", name, share)
			}
		}
		if h.seats >= h.options.MaxWorkers && !h.evict(func(*seat) bool { return true }) {
			return nil, tool.Errorf(tool.Unavailable, "%s has not started: all the server's workers are busy. Try again", name)
		}
		s = l.newSeat(audience)
	}
	s.enter()
	return s, nil
}

// join takes the audience's seat, if it has one.
func (l *Live) join(audience string) *seat {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	s := l.seats[audience]
	if s != nil {
		s.enter()
	}
	return s
}

// evict frees the least recently used of the idle seats that fit, and says whether there was one.
func (h *Host) evict(fits func(*seat) bool) bool {
	for e := h.idle.Front(); e != nil; e = e.Next() {
		if s := e.Value.(*seat); fits(s) {
			s.retire()
			return true
		}
	}
	return false
}

func (l *Live) newSeat(audience string) *seat {
	h := l.host
	ctx, end := context.WithCancel(h.life)
	s := &seat{live: l, audience: audience, end: end, ready: make(chan struct{})}
	s.timer = time.AfterFunc(h.options.Idle, s.expire)
	if l.seats == nil {
		l.seats = map[string]*seat{}
	}
	l.seats[audience] = s
	h.seats++
	h.byTenant[l.version.Tenant]++
	h.busy.Go(func() { s.run(ctx) })
	return s
}

// run loads the seat's toolset, and keeps it until ctx ends.
func (s *seat) run(ctx context.Context) {
	h, v := s.live.host, s.live.version
	set, err := s.live.start(ctx)
	if s.err = err; err != nil {
		if ctx.Err() == nil {
			h.options.Log.Error("a toolset could not be loaded", "tenant", v.Tenant, "toolset", v.Toolset, "error", err)
		}
		// The next call tries afresh.
		h.mu.Lock()
		s.retire()
		h.mu.Unlock()
		close(s.ready)
		return
	}
	s.tools = make(map[string]*tool.Tool, len(set.Tools))
	for i, t := range set.Tools {
		s.tools[t.Name] = &set.Tools[i]
	}
	close(s.ready)
	<-ctx.Done()
	set.Close()
}

func (s *seat) enter() {
	s.calls++
	s.wake()
}

func (s *seat) wake() {
	if s.resting != nil {
		s.live.host.idle.Remove(s.resting)
		s.resting = nil
	}
}

func (s *seat) release() {
	h := s.live.host
	h.mu.Lock()
	defer h.mu.Unlock()
	switch s.calls--; {
	case s.calls > 0:
	case s.retired:
		s.free()
	case s.live.draining:
		s.retire()
	default:
		s.resting, s.rested = h.idle.PushBack(s), time.Now()
	}
}

// expire retires a seat that has been idle for long enough, or else looks again when it could have been.
func (s *seat) expire() {
	h := s.live.host
	h.mu.Lock()
	defer h.mu.Unlock()
	left := h.options.Idle
	if s.resting != nil {
		left -= time.Since(s.rested)
	}
	if left <= 0 {
		s.retire()
	} else if !s.retired {
		s.timer.Reset(left)
	}
}

// retire lets no further call take the seat. It counts against the bounds until its calls have finished.
func (s *seat) retire() {
	if s.retired {
		return
	}
	s.retired = true
	s.timer.Stop()
	delete(s.live.seats, s.audience)
	if s.calls == 0 {
		s.free()
	}
}

func (s *seat) free() {
	h, tenant := s.live.host, s.live.version.Tenant
	s.wake()
	s.end()
	h.seats--
	if h.byTenant[tenant]--; h.byTenant[tenant] == 0 {
		delete(h.byTenant, tenant)
	}
}

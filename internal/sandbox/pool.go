package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/tool"
)

// maxHandovers is how many workers in a row may decline one job.
const maxHandovers = 64

// A Pool keeps a toolset supplied with workers: it starts one on demand, and another when that one is retired.
type Pool struct {
	boot func(context.Context) (*Worker, error)
	ctx  context.Context
	stop context.CancelFunc

	mu    sync.Mutex
	slots []slot
	// draining is set when the toolset has been replaced. It then keeps no worker longer than its jobs need.
	draining bool
	alive    sync.WaitGroup
}

// A slot is the place of one worker after another. Only the first is used until jobs overlap.
type slot struct {
	current *booting
	users   int
}

type booting struct {
	ready  chan struct{}
	worker *Worker
	err    error
}

// NewPool returns a pool of up to size workers, which come from boot, loaded. They all end when ctx does.
func NewPool(ctx context.Context, size int, boot func(context.Context) (*Worker, error)) *Pool {
	ctx, stop := context.WithCancel(ctx)
	return &Pool{boot: boot, ctx: ctx, stop: stop, slots: make([]slot, max(size, 1))}
}

// Adopt makes a worker that is already loaded the pool's own. It must come before any other use.
func (p *Pool) Adopt(w *Worker) {
	b := &booting{ready: make(chan struct{}), worker: w}
	close(b.ready)
	p.slots[0].current = b
	p.alive.Go(func() { p.keep(w) })
}

// Warm starts a worker in the background, if there is none.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ensure(&p.slots[0])
}

func (p *Pool) ensure(s *slot) *booting {
	if b := s.current; b != nil {
		select {
		case <-b.ready:
			if b.err == nil && b.worker.Usable() {
				return b
			}
		default:
			return b
		}
	}
	b := &booting{ready: make(chan struct{})}
	if p.ctx.Err() != nil {
		b.err = errors.New("toolrack is shutting down")
		close(b.ready)
		return b
	}
	s.current = b
	p.alive.Go(func() {
		b.worker, b.err = p.boot(p.ctx)
		close(b.ready)
		if b.err == nil {
			p.mu.Lock()
			p.retireIfUnused(s)
			p.mu.Unlock()
			p.keep(b.worker)
		}
	})
	return b
}

func (p *Pool) keep(w *Worker) {
	select {
	case <-w.Ended():
	case <-p.ctx.Done():
		w.drainFiles()
		w.Close()
	}
}

// Do runs a job in the least busy worker. One that a worker has not started goes to the next worker; one that may have started is never run again.
func (p *Pool) Do(ctx context.Context, job Job) Outcome {
	p.mu.Lock()
	s := &p.slots[0]
	for i := range p.slots {
		if p.slots[i].users < s.users {
			s = &p.slots[i]
		}
	}
	s.users++
	b := p.ensure(s)
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.users--
		p.retireIfUnused(s)
	}()
	for range maxHandovers {
		select {
		case <-b.ready:
		case <-ctx.Done():
			return Outcome{Failure: Interrupted(ctx.Err(), job.Subject, false)}
		}
		if b.err != nil {
			return Outcome{Failure: tool.Errorf(tool.Unavailable, "%s has not started: %v", job.Subject, b.err)}
		}
		if outcome, err := b.worker.Do(ctx, job); err == nil {
			outcome.Worker = b.worker
			return outcome
		}
		p.mu.Lock()
		b = p.ensure(s)
		p.mu.Unlock()
	}
	return Outcome{Failure: tool.Errorf(tool.Unavailable, "%s has not started: other calls keep ending its toolset's workers", job.Subject)}
}

// Drain lets the jobs in flight finish, and then ends the workers.
func (p *Pool) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draining = true
	for i := range p.slots {
		p.retireIfUnused(&p.slots[i])
	}
}

func (p *Pool) retireIfUnused(s *slot) {
	if !p.draining || s.users > 0 || s.current == nil {
		return
	}
	select {
	case <-s.current.ready:
		if s.current.err == nil {
			s.current.worker.Retire()
		}
	default:
	}
}

// Idle says whether no job is in flight.
func (p *Pool) Idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !slices.ContainsFunc(p.slots, func(s slot) bool { return s.users > 0 })
}

// Close ends every worker, and waits until they have gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.alive.Wait()
}

package npm

import (
	"context"
	"errors"
	"sync"
	"time"
)

// failureMemory keeps a hundred imports of one package from each waiting for
// the same unreachable registry.
const failureMemory = 10 * time.Second

var errClosed = errors.New("the package resolver is closed")

// work owns a resolver's goroutines. They outlive the call that started them,
// since other calls may be waiting for the same package.
type work struct {
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	wg     sync.WaitGroup
}

func newWork() *work {
	ctx, cancel := context.WithCancel(context.Background())
	return &work{ctx: ctx, cancel: cancel}
}

func (w *work) start(f func(context.Context)) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return false
	}
	w.wg.Go(func() { f(w.ctx) })
	return true
}

func (w *work) stop() {
	w.mu.Lock()
	w.cancel()
	w.mu.Unlock()
	w.wg.Wait()
}

// memo computes a value once for each key, however many callers ask at a time.
type memo[T any] struct {
	mu      sync.Mutex
	results map[string]*result[T]
}

type result[T any] struct {
	done   chan struct{}
	value  T
	err    error
	failed time.Time // guarded by memo.mu
}

func (m *memo[T]) get(ctx context.Context, w *work, key string, compute func(context.Context) (T, error)) (T, error) {
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	m.mu.Lock()
	res := m.results[key]
	if res == nil || !res.failed.IsZero() && time.Since(res.failed) > failureMemory {
		res = &result[T]{done: make(chan struct{})}
		started := w.start(func(ctx context.Context) {
			defer close(res.done)
			if res.value, res.err = compute(ctx); res.err != nil {
				m.mu.Lock()
				res.failed = time.Now()
				m.mu.Unlock()
			}
		})
		if !started {
			m.mu.Unlock()
			return zero, errClosed
		}
		if m.results == nil {
			m.results = map[string]*result[T]{}
		}
		m.results[key] = res
	}
	m.mu.Unlock()
	select {
	case <-res.done:
		return res.value, res.err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

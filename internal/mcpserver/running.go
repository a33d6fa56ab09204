package mcpserver

import (
	"bytes"
	"context"
	"sync"
)

// runningCalls finds a call by its client's session and request id. Under the older revisions
// a client cancels over HTTP in a request of its own, and may leave the call's connection open.
type runningCalls struct {
	mu    sync.Mutex
	calls map[*runningCall]struct{}
}

type runningCall struct {
	session string
	id      []byte
	cancel  context.CancelFunc
}

// add returns the context for a call, which can be cancelled until done is called.
func (r *runningCalls) add(ctx context.Context, session string, id []byte) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	call := &runningCall{session, id, cancel}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[*runningCall]struct{}{}
	}
	r.calls[call] = struct{}{}
	return ctx, func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.calls, call)
	}
}

// cancel ends a session's call with this id, or all its calls when id is nil.
func (r *runningCalls) cancel(session string, id []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for call := range r.calls {
		if call.session == session && (id == nil || bytes.Equal(call.id, id)) {
			call.cancel()
		}
	}
}

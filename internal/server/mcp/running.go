package mcp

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
	session sessionKey
	id      []byte
	cancel  context.CancelFunc
}

// add returns the context for a call, which can be cancelled until done is called.
func (r *runningCalls) add(ctx context.Context, session sessionKey, id []byte) (_ context.Context, done func()) {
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

// cancel ends a session's call with this id, or all its calls when id is nil. It reports whether there was one.
func (r *runningCalls) cancel(session sessionKey, id []byte) (found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for call := range r.calls {
		if call.session == session && (id == nil || bytes.Equal(call.id, id)) {
			call.cancel()
			found = true
		}
	}
	return found
}

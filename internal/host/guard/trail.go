package guard

import (
	"context"
	"slices"
	"sync"
)

// maxTrail bounds the hosts that are noted for one call.
const maxTrail = 64

// A Trail is the context of one call, and notes the hosts that the call turned to and was allowed.
type Trail struct {
	context.Context //nolint:containedctx // It is one.

	mu    sync.Mutex
	hosts []string
}

type trailKey struct{}

// Value makes the trail known to the contexts that come from it.
func (t *Trail) Value(key any) any {
	if key == (trailKey{}) {
		return t
	}
	return t.Context.Value(key)
}

// Hosts returns them in the order in which they were first reached.
func (t *Trail) Hosts() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.hosts)
}

// Reached adds an endpoint to the [Trail] of a call, if there is a call and it has one.
func Reached(call context.Context, e Endpoint) {
	if call == nil {
		return
	}
	if t, ok := call.Value(trailKey{}).(*Trail); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		if host := e.String(); len(t.hosts) < maxTrail && !slices.Contains(t.hosts, host) {
			t.hosts = append(t.hosts, host)
		}
	}
}

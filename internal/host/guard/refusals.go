package guard

import (
	"context"
	"sync"
)

// Refusals are the names of a caller's own secrets whose hosts have answered one call with 401.
type Refusals struct{ names sync.Map }

type refusalsKey struct{}

// Watch returns the context of the call.
func (r *Refusals) Watch(ctx context.Context) context.Context {
	return context.WithValue(ctx, refusalsKey{}, r)
}

// Has reports whether the secret is among them.
func (r *Refusals) Has(name string) bool {
	_, has := r.names.Load(name)
	return has
}

// Refused notes a host's 401 in the [Refusals] of a call, if there is a call and it has any.
func (g *Guard) Refused(call context.Context, by Endpoint) {
	if call == nil {
		return
	}
	refusals, _ := call.Value(refusalsKey{}).(*Refusals)
	for _, s := range g.secrets {
		if refusals != nil && s.perUser && by.matchedBy(s.hosts) {
			refusals.names.Store(s.name, nil)
		}
	}
}

package guard

import (
	"context"
	"slices"
	"sync"
	"unicode/utf8"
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

// A Redactor takes secrets' values out of what goes to a log, whichever toolset has them. The zero one knows none.
type Redactor struct{ filter filter }

// NewRedactor finds the values in the forms that [Guard.Redact] does.
func NewRedactor(values ...string) (r Redactor) {
	for _, value := range values {
		if value == "" {
			continue
		}
		for _, n := range needlesFor(value) {
			r.filter = append(r.filter, rule{n, redacted})
		}
	}
	return r
}

// With returns a redactor that knows the values of both.
func (r Redactor) With(other Redactor) Redactor {
	if len(r.filter) == 0 {
		return other
	}
	return Redactor{append(slices.Clip(r.filter), other.filter...)}
}

// Excerpt redacts text. It reads no more than limit bytes, and cuts a longer text before any value that they end in.
func (r Redactor) Excerpt(text []byte, limit int) string {
	if len(text) <= limit {
		return string(r.filter.apply(text))
	}
	const ellipsis = "…"
	cut := limit - len(ellipsis)
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	spans, cut := r.filter.settle(text[:cut], cut, true)
	return string(replace(text[:cut], spans)) + ellipsis
}

package guard

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Own is one person's values of the secrets that are each caller's own, by name. It does not change.
type Own struct {
	// Person is empty for the local user.
	Person string
	Values map[string]string

	once     sync.Once
	redactor Redactor
}

// Equal reports whether two, which may be nil, are the same person's same values.
func (o *Own) Equal(other *Own) bool {
	return o == other || o != nil && other != nil && o.Person == other.Person && maps.Equal(o.Values, other.Values)
}

// Redactor knows the values.
func (o *Own) Redactor() Redactor {
	o.once.Do(func() { o.redactor = NewRedactor(slices.Collect(maps.Values(o.Values))...) })
	return o.redactor
}

type ownKey struct{}

type heldOwn struct {
	*Own
	inCall bool
}

// InCall returns the context of one of the person's calls, during which the values may be sent.
func (o *Own) InCall(ctx context.Context) context.Context {
	return context.WithValue(ctx, ownKey{}, heldOwn{o, true})
}

// BetweenCalls returns the context of a worker or session that serves the person's calls alone.
func (o *Own) BetweenCalls(ctx context.Context) context.Context {
	return context.WithValue(ctx, ownKey{}, heldOwn{o, false})
}

// OwnIn returns the values that a context has, or nil.
func OwnIn(ctx context.Context) *Own {
	held, _ := ctx.Value(ownKey{}).(heldOwn)
	return held.Own
}

// A loan lets a guard send one person's values while any of their calls is running.
type loan struct {
	own   *Own
	calls atomic.Int32
}

// addPerUser gives the tools a placeholder that stands for nobody's value until [Guard.For] puts one behind it.
func (g *Guard) addPerUser(s *secret) {
	s.perUser, s.value = true, rand.Text()
	g.variables[s.name] = g.hide(s)
	// The local user's value is still one that no tool may read from a file, or return.
	if value, _ := g.options.Env.Lookup(s.name); value != "" {
		g.hide(&secret{name: s.name + " of the local user", value: value})
	}
}

// For returns a guard with the same grants and placeholders, and with the context's [Own] values behind them.
// It sends those only under [Guard.Lend]. Where there is nothing to put in, it is g itself.
func (g *Guard) For(ctx context.Context) *Guard {
	if !slices.ContainsFunc(g.hidden, func(s *secret) bool { return s.perUser }) || OwnIn(ctx) == nil {
		return g
	}
	derived := *g
	derived.loan = &loan{own: OwnIn(ctx)}
	given := derived.loan.own.Values
	derived.secrets, derived.hidden = nil, nil
	for _, s := range g.secrets {
		if value := given[s.name]; s.perUser && value != "" {
			s = &secret{name: s.name, value: value, placeholder: s.placeholder, hosts: s.hosts, body: s.body, perUser: true}
			s.prepare()
		} else if len(s.hosts) == 0 && s.placeholder != "" && slices.Contains(slices.Collect(maps.Values(given)), s.value) {
			continue // It is the local user's value, and this is the local user.
		}
		if derived.secrets = append(derived.secrets, s); s.placeholder != "" {
			derived.hidden = append(derived.hidden, s)
		}
	}
	derived.prepareFilters()
	return &derived
}

// ForLocalUser is [Guard.For] with the values in the environment, lent for good. It is for the project's tests.
func (g *Guard) ForLocalUser() *Guard {
	own := &Own{Values: map[string]string{}}
	for _, s := range g.hidden {
		if s.perUser {
			own.Values[s.name], _ = g.options.Env.Lookup(s.name)
		}
	}
	call := own.InCall(context.Background())
	local := g.For(call)
	local.Lend(call)
	return local
}

// Lend lets the guard send its person's values until end is called, if ctx is that of a call that has the same ones.
func (g *Guard) Lend(ctx context.Context) (end func()) {
	if g.loan != nil {
		if held, _ := ctx.Value(ownKey{}).(heldOwn); held.inCall && held.Equal(g.loan.own) {
			g.loan.calls.Add(1)
			return func() { g.loan.calls.Add(-1) }
		}
	}
	return func() {}
}

// checkLent returns a [Denial] if the secret is a person's own, and may not be sent now.
func (g *Guard) checkLent(s *secret) error {
	switch {
	case !s.perUser:
		return nil
	case g.loan == nil || g.loan.calls.Load() == 0:
		return s.deny("outside a call", "It is each caller's own, so it has no value while a file loads or after a call has ended. Send it from the tool, and await the request")
	case g.loan.own.Values[s.name] == "":
		return s.deny("before its caller has given one", "It is each caller's own. For tests, put yours in .env")
	}
	return nil
}

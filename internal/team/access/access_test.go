//go:build unix

package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

var must = storetest.Must

func open(t testing.TB, location string, options Options) *Control {
	c, err := New(t.Context(), storetest.Open(t, location), options)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func signIn(t *testing.T, c *Control, secret string) context.Context {
	t.Helper()
	identity, err := c.Authenticate(t.Context(), secret)
	must(t, err)
	return tool.WithCaller(t.Context(), identity.Caller)
}

func errOf[T any](_ T, err error) error { return err }

func outcome(err error) tool.Code {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, ErrBadToken):
		return "bad token"
	}
	return tool.AsError(err).Code
}

func TestAdministration(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		c, other := open(t, location, Options{}), open(t, location, Options{OperatorToken: "given"})
		secret, err := c.EnsureOperator(t.Context())
		must(t, err)
		if again, err := c.EnsureOperator(t.Context()); again != "" || err != nil {
			t.Errorf("a second start made another operator: %v", err)
		}
		operator, local := signIn(t, c, secret), t.Context()
		must(t, errOf(other.CreateTenant(signIn(t, other, "given"), "acme")))
		_, secret, err = c.CreateToken(operator, Token{Tenant: "acme", User: "lead", Role: tool.RoleManager})
		must(t, err)
		manager := signIn(t, c, secret)
		alpha, secret, err := c.CreateToken(manager, Token{User: "alpha", Role: tool.RoleCaller, Namespaces: []string{"s", "n", "s"}, Agent: "help"})
		must(t, err)
		caller := signIn(t, c, secret)
		if got := fmt.Sprint(tool.CallerFrom(signIn(t, other, secret))); got != "{acme alpha help [n s] caller [lead] "+tool.CallerFrom(caller).Person+" false}" {
			t.Errorf("signed in as %s", got)
		}
		operators, err := c.Tokens(operator, "")
		must(t, err)
		create := func(ctx context.Context, token Token) error {
			_, _, err := c.CreateToken(ctx, token)
			return err
		}
		for want, errs := range map[tool.Code][]error{
			"ok": {c.SetQuotas(operator, "acme", Quotas{Workers: 3}), c.SetSecondApprover(manager, "", true)},
			tool.Denied: {
				errOf(c.CreateTenant(manager, "mine")), c.SetQuotas(manager, "", Quotas{}), c.SetSecondApprover(manager, "", false),
				create(caller, Token{User: "x", Role: tool.RoleCaller}), create(local, Token{User: "x", Role: tool.RoleOperator}),
				errOf(c.Tokens(caller, "")), c.RevokeToken(caller, alpha.ID),
			},
			tool.NotFound: {
				create(manager, Token{Tenant: "default", User: "x", Role: tool.RoleCaller}), errOf(c.Tenant(local, "acme")),
				errOf(c.Tokens(local, "acme")), c.RevokeToken(local, alpha.ID), c.RevokeToken(local, operators[0].ID), errOf(c.Tenant(operator, "none")),
			},
			tool.InvalidInput: {
				errOf(c.CreateTenant(operator, "A/b")), c.SetQuotas(operator, "", Quotas{Workers: -1}),
				create(manager, Token{User: "x", Role: "king"}), create(manager, Token{User: "x\x00", Role: tool.RoleCaller}),
				create(manager, Token{User: "x", Role: tool.RoleManager, Agent: "help"}),
				create(manager, Token{User: "x", Role: tool.RoleCaller, Expires: time.Unix(1, 0)}),
			},
			tool.Conflict: {errOf(c.CreateTenant(operator, "default"))},
			"bad token":   {errOf(c.Authenticate(local, "")), errOf(c.Authenticate(local, tokenPrefix+"guess")), errOf(c.Authenticate(local, "given"))},
		} {
			for i, err := range errs {
				if outcome(err) != want {
					t.Errorf("%s, case %d: got %v", want, i, err)
				}
			}
		}
		if len(c.identities) != 3 {
			t.Errorf("%d tokens are remembered, want only the 3 good ones", len(c.identities))
		}
		want := Tenant{"acme", true, DefaultQuotas}
		want.Quotas.Workers = 3
		if tenants, err := c.Tenants(caller); len(tenants) != 1 || tenants[0] != want {
			t.Errorf("a caller sees %v, %v", tenants, err)
		}

		must(t, c.RevokeToken(manager, alpha.ID))
		if err := errOf(c.Authenticate(local, secret)); outcome(err) != "bad token" {
			t.Errorf("a revoked token gave %v", err)
		}
		storetest.Eventually(t, "the other refuses it", func() bool { return outcome(errOf(other.Authenticate(local, secret))) == "bad token" })

		_, secret, err = c.CreateToken(local, Token{User: "brief", Role: tool.RoleCaller, Expires: time.Now().Add(time.Second)})
		must(t, err)
		storetest.Eventually(t, "it expires", func() bool { return outcome(errOf(c.Authenticate(local, secret))) == "bad token" })

		log := audit.New(c.db, audit.Options{})
		defer log.Close()
		acts, _, err := log.Acts(manager, audit.Page{})
		must(t, err)
		var actions []string
		for _, act := range acts {
			actions = append(actions, act.Action)
		}
		if got := strings.Join(actions, " "); got != "token.revoke tenant.second_approver tenant.quotas token.create token.create tenant.create" {
			t.Errorf("the acts are %s", got)
		}
	})
}

func TestOIDC(t *testing.T) {
	server, err := mockoidc.Run()
	must(t, err)
	t.Cleanup(func() { must(t, server.Shutdown()) })
	config := OIDC{Issuer: server.Issuer(), Audience: "toolrack", TenantClaim: "org", RoleClaim: "realm.roles", NamespacesClaim: "https://example.com/sites"}
	c := open(t, storetest.SQLite(t), Options{OIDC: &config})
	sign := func(changes jwt.MapClaims) string {
		claims := jwt.MapClaims{
			"iss": server.Issuer(), "aud": "toolrack", "sub": "alpha", "exp": time.Now().Add(time.Hour).Unix(), "org": "default",
			"realm": map[string]any{"roles": []string{"developer", "operator", "caller"}}, config.NamespacesClaim: "north",
		}
		maps.Copy(claims, changes)
		token, err := server.Keypair.SignJWT(claims)
		must(t, err)
		return token
	}
	good := sign(nil)
	server.QueueError(&mockoidc.ServerError{Code: 503})
	if err := errOf(c.Authenticate(t.Context(), good)); outcome(err) != tool.Unavailable {
		t.Errorf("while the provider is down: %v", err)
	}
	storetest.Eventually(t, "discovery is tried again", func() bool { return errOf(c.provider.discover()) == nil })
	server.QueueError(&mockoidc.ServerError{Code: 503})
	if err := errOf(c.Authenticate(t.Context(), good)); outcome(err) != tool.Unavailable {
		t.Errorf("while the provider's keys are down: %v", err)
	}
	storetest.Eventually(t, "the keys are tried again", func() bool { return errOf(c.Authenticate(t.Context(), good)) == nil })
	if got := fmt.Sprint(tool.CallerFrom(signIn(t, c, good))); got != "{default alpha  [north] developer [] "+subjectPerson("default", server.Issuer(), "alpha")+" false}" {
		t.Errorf("signed in as %s", got)
	}
	forged := sign(jwt.MapClaims{"sub": "gamma"})
	forged = forged[:strings.LastIndex(forged, ".")] + good[strings.LastIndex(good, "."):]
	for want, tokens := range map[tool.Code][]string{
		"bad token": {forged, sign(jwt.MapClaims{"aud": "other"}), sign(jwt.MapClaims{"iss": "other"}), sign(jwt.MapClaims{"exp": 1}), sign(jwt.MapClaims{"exp": nil})},
		tool.Denied: {sign(jwt.MapClaims{"org": "none"}), sign(jwt.MapClaims{"org": nil}), sign(jwt.MapClaims{"sub": ""}), sign(jwt.MapClaims{"realm": map[string]any{"roles": "operator"}})},
	} {
		for i, token := range tokens {
			if err := errOf(c.Authenticate(t.Context(), token)); outcome(err) != want {
				t.Errorf("%s, case %d: got %v", want, i, err)
			}
		}
	}
	for _, bad := range []OIDC{{Issuer: server.Issuer(), DefaultRole: tool.RoleCaller}, {Issuer: server.Issuer(), Audience: "a", DefaultRole: tool.RoleOperator}} {
		if _, err := New(t.Context(), c.db, Options{OIDC: &bad}); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

// BenchmarkCall measures what authentication and audit add to a call. Its CPU time includes indexing the log.
func BenchmarkCall(b *testing.B) {
	cpu := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	for _, callers := range []int{1, 32} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			c := open(b, storetest.SQLite(b), Options{})
			log := audit.New(c.db, audit.Options{})
			defer log.Close()
			_, secret, err := c.CreateToken(b.Context(), Token{User: "alpha", Role: tool.RoleCaller})
			must(b, err)
			var running sync.WaitGroup
			b.ResetTimer()
			start := cpu()
			for range callers {
				running.Go(func() {
					for range b.N / callers {
						who, err := c.Authenticate(b.Context(), secret)
						call := audit.Call{ID: audit.NewID(), Tenant: who.Tenant, User: who.User, Tool: "get_weather", Input: `{"city":"Oslo"}`, Result: `{"celsius":4,"sky":"clear"}`}
						if err := errors.Join(err, log.Record(call)); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			running.Wait()
			_, _, err = log.Calls(b.Context(), audit.Filter{})
			must(b, err)
			b.ReportMetric(float64(cpu()-start)/float64(b.N), "cpu-ns/op")
		})
	}
}

package signin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
)

// A provider registers no clients.
type provider struct {
	*mockoidc.MockOIDC
	// tokenStatus, unless zero, is its answer to requests for tokens.
	tokenStatus atomic.Int32
	// refuseScope has it send the browser back with invalid_scope.
	refuseScope atomic.Bool
	// byResource has it give access tokens for the resource that is named, and take the client's secret only in a header.
	byResource atomic.Bool
	// onRefresh, if set, runs before a refresh is answered.
	onRefresh atomic.Pointer[func(*http.Request)]
}

func startProvider(t *testing.T) *provider {
	mock, err := mockoidc.NewServer(nil)
	storetest.Must(t, err)
	p := &provider{MockOIDC: mock}
	storetest.Must(t, p.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hook := p.onRefresh.Load(); hook != nil && r.FormValue("grant_type") == "refresh_token" {
				(*hook)(r)
			}
			switch status := p.tokenStatus.Load(); {
			case status != 0 && r.URL.Path == mockoidc.TokenEndpoint:
				http.Error(w, "not with "+r.FormValue("refresh_token"), int(status))
			case p.byResource.Load() && r.URL.Path == mockoidc.TokenEndpoint:
				w.Header().Set("Content-Type", "application/json")
				if _, secret, _ := r.BasicAuth(); secret == "" {
					w.WriteHeader(http.StatusBadRequest)
					fmt.Fprint(w, `{"error":"invalid_request"}`)
				} else {
					fmt.Fprintf(w, `{"token_type":"Bearer","refresh_token":"again","access_token":%q}`, p.sign(t, r.FormValue("resource")))
				}
			case p.refuseScope.Load() && r.URL.Path == mockoidc.AuthorizationEndpoint:
				http.Redirect(w, r, r.FormValue("redirect_uri")+"?error=invalid_scope&state="+r.FormValue("state"), http.StatusFound)
			default:
				next.ServeHTTP(w, r)
			}
		})
	}))
	storetest.Must(t, p.Start(httptest.NewUnstartedServer(nil).Listener, nil))
	t.Cleanup(func() { _ = p.Shutdown() })
	return p
}

func (p *provider) options() toolrack.Options {
	return toolrack.Options{
		OIDC:       &toolrack.OIDC{Issuer: p.Issuer(), Audience: p.ClientID, RoleClaim: "groups"},
		OIDCClient: toolrack.OIDCClient{ID: p.ClientID, Secret: p.ClientSecret, Scopes: []string{"groups"}},
	}
}

func (p *provider) sign(t *testing.T, audience string) string {
	token, err := p.Keypair.SignJWT(jwt.MapClaims{"iss": p.Issuer(), "aud": audience, "sub": "dev", "groups": "caller", "exp": time.Now().Add(time.Hour).Unix()})
	storetest.Must(t, err)
	return token
}

func TestTheProviderHasTheLastWord(t *testing.T) {
	p := startProvider(t)
	s := serve(t, p.options())
	s.send("GET /.well-known/oauth-protected-resource/mcp", "").is(200, `["`+s.url+`","`+p.Issuer()+`"]`)
	c := s.register()
	dev := &mockoidc.MockUser{Subject: "dev", Groups: []string{"developer"}}
	connect := func() (string, string) {
		p.QueueUser(dev)
		return c.connect()
	}
	p.QueueUser(dev)
	s.send("GET /console/oidc?next="+url.QueryEscape("/console/authorize?"+c.query("state", strings.Repeat("s", 2000))), "").is(200, "An editor")

	p.QueueUser(&mockoidc.MockUser{Subject: "other", Groups: []string{"manager"}})
	c.allow().is(403, "signed you in as other")

	access, refresh := connect()
	s.call(access, "/mcp").is(200, "developer")
	dev.Groups = []string{"caller"}
	p.tokenStatus.Store(502)
	c.refresh(refresh).is(503, "temporarily_unavailable", `gave no token: 502 Bad Gateway"`)
	// This is how it says that toolrack's own secret has expired.
	p.tokenStatus.Store(401)
	c.refresh(refresh).is(503, "temporarily_unavailable")
	p.tokenStatus.Store(0)
	var asked atomic.Int32
	p.onRefresh.Store(new(func(*http.Request) { asked.Add(1) }))
	if refresh = c.race(refresh, s, s, s, s); asked.Load() != 1 {
		t.Errorf("the provider's refresh token was used %d times at once", asked.Load())
	}
	access, refresh = c.refresh(refresh).tokens()
	s.call(access, "/mcp").is(200, s.call(p.sign(t, p.ClientID), "/mcp").is(200, "caller").body)

	// With other settings, the provider's claims are read anew.
	changed := p.options()
	changed.DB, changed.OIDC.DefaultRole = s.db, "caller"
	restarted := serve(t, changed)
	restarted.call(access, "/mcp").is(401)
	access, refresh = c.at(restarted).refresh(refresh).tokens()
	restarted.call(access, "/mcp").is(200)

	access, refresh = c.refresh(refresh).tokens()
	p.tokenStatus.Store(400)
	c.refresh(refresh).is(400, "invalid_grant", "identity provider")
	p.tokenStatus.Store(0)
	s.call(access, "/mcp").is(401)

	access, refresh = connect()
	dev.Groups = nil
	c.refresh(refresh).is(400, "invalid_grant", "no role")
	s.call(access, "/mcp").is(401)
}

func TestARefreshAsksForTheAudience(t *testing.T) {
	const audience = "https://tools.example.com/mcp"
	p := startProvider(t)
	options := p.options()
	options.OIDC.Audience = audience
	p.byResource.Store(true)
	s := serve(t, options)
	s.signIn(p.sign(t, audience))
	c := s.register()
	_, refresh := c.connect()
	access, _ := c.refresh(refresh).tokens()
	s.call(access, "/mcp").is(200, "dev")
}

func TestWithoutARefreshTokenAGrantEndsWithTheSession(t *testing.T) {
	p := startProvider(t)
	s := serve(t, p.options())
	token := p.sign(t, p.ClientID)
	s.signIn(token)
	p.refuseScope.Store(true)
	c := s.register()
	_, refresh := c.connect()
	c.refresh(refresh).tokens()
	claims := jwt.RegisteredClaims{}
	_, _, err := jwt.NewParser().ParseUnverified(token, &claims)
	storetest.Must(t, err)
	s.as(token, "GET /v1/me/clients", "").is(200, `"expires":"`+claims.ExpiresAt.UTC().Format(time.RFC3339))
}

func TestConsentDoesNotPassToAnotherSession(t *testing.T) {
	p := startProvider(t)
	s := serve(t, p.options())
	s.signIn(p.sign(t, p.ClientID))
	trip := s.send("POST /console/authorize?"+s.register().query(), "decision=allow").is(204).header.Get("Location")
	s.signIn(operatorToken)
	s.send("GET "+trip, "").is(403, "did not start in this browser")
}

func TestTheProvidersOwnTokens(t *testing.T) {
	p := startProvider(t)
	const base = "https://tools.example.com"
	s := serve(t, toolrack.Options{OIDC: &toolrack.OIDC{Issuer: p.Issuer(), Audience: base + "/mcp", RoleClaim: "groups"}})
	s.as(operatorToken, "PUT /v1/agents/support", `{"tools":["*"]}`).is(200)
	s.send("GET /.well-known/oauth-protected-resource/mcp", "").is(200, `["`+p.Issuer()+`"]`)

	whole, agent := p.sign(t, base+"/mcp"), p.sign(t, base+"/agents/support/mcp")
	s.call(whole, "/mcp").is(200)
	s.call(whole, "/agents/support/mcp").is(200)
	s.call(agent, "/agents/support/mcp").is(200, "support")
	s.call(agent, "/mcp").is(401, "another resource")
	s.call(agent, "/agents/sales/mcp").is(401, "another resource")
	s.as(agent, "GET /v1/me", "").is(401)
	for _, audience := range []string{"", base, "https://other.example/agents/support/mcp", s.url + "/agents/support/mcp"} {
		s.call(p.sign(t, audience), "/agents/support/mcp").is(401, "expected the audience")
	}
}

// Package providertest is a strict OAuth provider on the loopback address, for tests of connecting an account.
package providertest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"
)

// These are the client that is registered from the start.
const (
	ClientID     = "registered-by-hand"
	ClientSecret = "made-up-client-secret"
)

// Settings say how a [Provider] behaves from now on.
type Settings struct {
	// User is who signs in, and agrees unasked.
	User string
	// Lifetime is that of new access tokens, in seconds. With 0 it names none.
	Lifetime int
	// NoRefresh gives no refresh tokens, and SecretInForm refuses a client secret in a header.
	NoRefresh, SecretInForm bool
	// Down has the token address answer 503.
	Down bool
	// OnRefresh runs before a refresh is answered.
	OnRefresh func()
	// Metadata is laid over that of the authorization server, and Resource over that of the MCP server at /mcp.
	Metadata, Resource map[string]any
}

// A Provider rotates refresh tokens, and fails the test if one is used twice. A token reads "access-USER-N".
type Provider struct {
	*httptest.Server
	// Mux takes the routes of the service that the tokens are for.
	Mux *http.ServeMux
	t   testing.TB

	mu        sync.Mutex
	settings  Settings
	secrets   map[string]string     // by client
	grants    map[string]url.Values // what was authorized, by code and by refresh token
	spent     map[string]bool
	ends      map[string]time.Time // by access token
	issued    map[string]int       // by user
	refreshes int
}

// New starts a provider that stops with the test.
func New(t testing.TB, settings Settings) *Provider {
	p := &Provider{
		Mux: http.NewServeMux(), t: t, settings: settings, secrets: map[string]string{ClientID: ClientSecret},
		grants: map[string]url.Values{}, spent: map[string]bool{}, ends: map[string]time.Time{}, issued: map[string]int{},
	}
	for pattern, handler := range map[string]func(*http.Request) (int, any){
		"GET /.well-known/oauth-authorization-server": p.metadata, "GET /.well-known/oauth-protected-resource/mcp": p.resource,
		"POST /register": p.register, "POST /token": p.token,
	} {
		p.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if hook := p.Change(nil).OnRefresh; hook != nil && r.URL.Path == "/token" && r.FormValue("grant_type") == "refresh_token" {
				hook()
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			status, body := handler(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	p.Mux.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+p.Agree(r.URL.String()).Encode(), http.StatusFound)
	})
	p.Server = httptest.NewServer(p.Mux)
	t.Cleanup(p.Close)
	return p
}

// Change edits the settings, unless edit is nil, and returns them.
func (p *Provider) Change(edit func(*Settings)) Settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	if edit != nil {
		edit(&p.settings)
	}
	return p.settings
}

// Agree stands for the person at an address of the sign-in page, and gives the query that they come back with.
func (p *Provider) Agree(address string) url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, query, _ := strings.Cut(address, "?")
	asked, err := url.ParseQuery(query)
	if err != nil || asked.Get("code_challenge_method") != "S256" || asked.Get("response_type") != "code" {
		p.t.Errorf("the provider was opened at %s", address)
	}
	code := rand.Text()
	asked.Set("user", p.settings.User)
	p.grants[code] = asked
	return url.Values{"code": {code}, "state": {asked.Get("state")}, "iss": {p.URL}}
}

// Valid reports whether an access token was issued and has not expired.
func (p *Provider) Valid(token string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.ends[token])
}

// Expire ends an access token early.
func (p *Provider) Expire(token string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.ends, token)
}

// Revoke ends every grant and token.
func (p *Provider) Revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.grants)
	clear(p.ends)
}

// Refreshes counts the requests for one, granted or not.
func (p *Provider) Refreshes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshes
}

func (p *Provider) metadata(*http.Request) (int, any) {
	document := map[string]any{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "registration_endpoint": p.URL + "/register",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
	}
	maps.Copy(document, p.settings.Metadata)
	return http.StatusOK, document
}

func (p *Provider) resource(*http.Request) (int, any) {
	document := map[string]any{"resource": p.URL + "/mcp", "authorization_servers": []string{p.URL}, "scopes_supported": []string{"read"}}
	maps.Copy(document, p.settings.Resource)
	return http.StatusOK, document
}

func (p *Provider) register(*http.Request) (int, any) {
	id := rand.Text()
	p.secrets[id] = rand.Text()
	return http.StatusCreated, map[string]string{"client_id": id, "client_secret": p.secrets[id]}
}

func (p *Provider) token(r *http.Request) (int, any) {
	refreshing := r.FormValue("grant_type") == "refresh_token"
	if refreshing {
		p.refreshes++
	}
	id, secret, basic := r.BasicAuth()
	id, secret = cmp.Or(id, r.FormValue("client_id")), cmp.Or(secret, r.FormValue("client_secret"))
	given := cmp.Or(r.FormValue("code"), r.FormValue("refresh_token"))
	asked := p.grants[given]
	switch {
	case p.settings.Down:
		return http.StatusServiceUnavailable, "down, and given " + given
	case secret != p.secrets[id] || basic && p.settings.SecretInForm:
		return http.StatusUnauthorized, map[string]string{"error": "invalid_client"}
	case p.spent[given]:
		p.t.Errorf("a code or a refresh token was used twice")
		fallthrough
	case asked == nil || asked.Get("client_id") != id || asked.Get("resource") != r.FormValue("resource"),
		!refreshing && (asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) || asked.Get("redirect_uri") != r.FormValue("redirect_uri")):
		return http.StatusBadRequest, map[string]string{"error": "invalid_grant"}
	}
	user := asked.Get("user")
	p.spent[given] = true
	p.issued[user]++
	access, refresh := fmt.Sprintf("access-%s-%d", user, p.issued[user]), ""
	p.ends[access] = time.Now().Add(time.Duration(cmp.Or(p.settings.Lifetime, 1e6)) * time.Second)
	if !p.settings.NoRefresh {
		refresh = "refresh-" + rand.Text()
		p.grants[refresh] = asked
	}
	return http.StatusOK, map[string]any{"access_token": access, "token_type": "Bearer", "expires_in": p.settings.Lifetime, "refresh_token": refresh}
}

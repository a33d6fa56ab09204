package toolrack_test

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

// TestSigningIn goes the way of an MCP client: from the 401 to the metadata, to the provider, and back with a token.
func TestSigningIn(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "one", Algorithm: oidc.RS256}}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	m := newTeam(t, toolrack.Options{Tools: goTools(), OIDC: &toolrack.OIDC{
		Issuer: issuer.URL, Audience: "toolrack", TenantClaim: "org", RoleClaim: "groups", Roles: map[string]tool.Role{"staff": tool.RoleCaller},
	}})
	m.expect(rackToken, "POST /v1/tenants", `{"name":"acme"}`, 201)

	for _, endpoint := range []string{"/mcp", "/agents/support/mcp"} {
		response, err := http.DefaultClient.Do(newRequest(t, m.url, "POST "+endpoint, nil, "Authorization", ""))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		challenges, err := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
		if err != nil || len(challenges) != 1 {
			t.Fatalf("got the challenges %v, %v", challenges, err)
		}
		metadata, err := oauthex.GetProtectedResourceMetadata(t.Context(), challenges[0].Params["resource_metadata"], m.url+endpoint, nil)
		if err != nil || fmt.Sprint(metadata.AuthorizationServers) != "["+issuer.URL+"]" {
			t.Fatalf("got the metadata %+v, %v", metadata, err)
		}
	}

	sign := func(audience, org, group string, lifetime time.Duration) string {
		return oidctest.SignIDToken(key, "one", oidc.RS256, fmt.Sprintf(`{"iss":%q,"aud":%q,"sub":"alpha","org":%q,"groups":[%q],"exp":%d}`,
			issuer.URL, audience, org, group, time.Now().Add(lifetime).Unix()))
	}
	good := sign("toolrack", "acme", "staff", time.Hour)
	m.expect(good, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"a":1}}}`, 200, `{"a":1}`)
	m.expect(good, "GET /v1/calls", "", 200, `"tenant":"acme","user":"alpha"`)
	m.expect(good, "GET /v1/tokens", "", 403)
	m.expect(good[:len(good)-8]+"AAAAAAAA", "GET /v1/me", "", 401)
	m.expect(sign("another", "acme", "staff", time.Hour), "GET /v1/me", "", 401)
	m.expect(sign("toolrack", "acme", "staff", -time.Hour), "GET /v1/me", "", 401)
	m.expect(sign("toolrack", "acme", "guests", time.Hour), "GET /v1/me", "", 403)
	m.expect(sign("toolrack", "birch", "staff", time.Hour), "GET /v1/me", "", 403)
}

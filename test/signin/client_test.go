package signin

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestDiscovery(t *testing.T) {
	s := serve(t, toolrack.Options{PublicURL: "https://tools.example.com/"})
	for _, endpoint := range []string{"/mcp", "/agents/support/mcp"} {
		path := "/.well-known/oauth-protected-resource" + endpoint
		if got := s.send("POST "+endpoint, "{}").is(401).header.Get("WWW-Authenticate"); !strings.HasSuffix(got, `resource_metadata="https://tools.example.com`+path+`", scope="mcp"`) {
			t.Errorf("got the challenge %s", got)
		}
		s.send("GET "+path, "").is(200, `"authorization_servers":["https://tools.example.com"]`, `"resource":"https://tools.example.com`+endpoint+`"`)
	}
	s.send("GET /.well-known/oauth-authorization-server", "").is(200, `"issuer":"https://tools.example.com"`)
}

func TestRegistration(t *testing.T) {
	s := serve(t, toolrack.Options{})
	for status, addresses := range map[int][]string{
		201: {"https://chat.example/back?a=1", "http://localhost/callback", "http://[::1]:9/", "cursor://editor/oauth", "com.example.app:/back"},
		400: {
			"javascript:alert(1)", "JavaScript:alert(1)", " javascript:alert(1)", "data:text/html,a", "http://chat.example/", "http://localhost.chat.example/", "/back", "",
			"https://chat.example/#a", "https://known.example@chat.example/", `https://chat.example\.known.example/`, "https:chat.example", "https://chät.example/",
			"x-safari-https://chat.example/", "microsoft-edge:https://chat.example/", "https://ch%C3%A4t.example/", "https://chat.example/" + strings.Repeat("a", 500),
		},
	} {
		for _, address := range addresses {
			if got := s.send("POST /oauth/register", fmt.Sprintf(`{"redirect_uris":[%q]}`, address)); got.status != status {
				t.Errorf("%s: got %d %s", address, got.status, got.body)
			}
		}
	}
	for body, want := range map[string]string{
		`{`: "expected a JSON object", `{"redirect_uris":"a"}`: "expected a JSON object", `{}`: "1 to 10 addresses",
		`{"redirect_uris":["a:/"],"grant_types":["client_credentials"]}`:           "authorization_code",
		`{"redirect_uris":["a:/"],"token_endpoint_auth_method":"private_key_jwt"}`: "client_secret_post",
		`{"client_name":"` + strings.Repeat("a", 20<<10) + `"}`:                    "16 KB",
	} {
		s.send("POST /oauth/register", body).is(400, want)
	}
	s.send("POST /oauth/register", `{"redirect_uris":["a:/"]}`, "Origin", "https://other.example").is(403)

	s.signIn(operatorToken)
	id := s.send("POST /oauth/register", `{"client_name":"<b>An\u202e\neditor","redirect_uris":["`+callback+`"]}`).get("client_id")
	(&client{s, id, oauth2.GenerateVerifier()}).ask().is(200, "&lt;b&gt;An editor")
}

func TestBadRequests(t *testing.T) {
	s := serve(t, toolrack.Options{})
	s.signIn(operatorToken)
	c := s.register()
	if got := c.allow("redirect_uri", "http://127.0.0.1:9/callback").header.Get("Location"); !strings.HasPrefix(got, "http://127.0.0.1:9/callback?code=") {
		t.Errorf("with another loopback port, got %s", got)
	}
	for _, address := range []string{"", "https://other.example/callback", callback + "/more", callback + "?a=1", callback + "#a", "http://a@127.0.0.1/callback"} {
		c.ask("redirect_uri", address).is(422, "not one of its own addresses")
		c.allow("redirect_uri", address).is(422)
	}
	c.ask("client_id", "nobody").is(422, "does not know the client")
	for change, want := range map[[2]string]string{
		{"code_challenge", ""}: "invalid_request", {"code_challenge", "short"}: "invalid_request", {"code_challenge_method", "plain"}: "invalid_request",
		{"response_type", "token"}: "unsupported_response_type", {"resource", "https://other.example/mcp"}: "invalid_target",
		{"resource", s.url + "/v1/tokens"}: "invalid_target", {"resource", s.url + "0/mcp"}: "invalid_target",
	} {
		c.ask(change[:]...).is(400, "cannot sign in")
		if sent := c.allow(change[:]...).sent(); sent.Get("error") != want || sent.Has("code") || sent.Get("iss") != s.url {
			t.Errorf("%v: the client was sent %v", change, sent)
		}
	}
	s.send("GET /oauth/authorize?"+c.query()+"&redirect_uri=https://other.example/", "").is(400, "more than once")
	if sent := s.send("POST /console/authorize?"+c.query(), "decision=deny").sent(); sent.Get("error") != "access_denied" || sent.Has("code") {
		t.Errorf("after a refusal, the client was sent %v", sent)
	}
	s.send("POST /console/authorize?"+c.query(), "decision=allow", "Sec-Fetch-Site", "cross-site").is(403)
}

func TestRates(t *testing.T) {
	s := serve(t, toolrack.Options{})
	_, dev := s.token(operatorToken, "dev", "caller")
	s.signIn(dev)
	c := s.register()
	_, refresh := c.connect()
	for route, body := range map[string]string{
		"POST /oauth/register": `{"redirect_uris":["a:/"]}`, "POST /console/signin": "token=wrong",
		"POST /oauth/token": "grant_type=refresh_token&refresh_token=wrong&client_id=" + c.id,
	} {
		fresh := func() string { return strings.Replace(body, "wrong", rand.Text(), 1) }
		tries := 0
		for ; s.send(route, fresh()).header.Get("Retry-After") == ""; tries++ {
			if tries > 500 {
				t.Fatalf("%s has no limit", route)
			}
		}
		if tries < 20 || s.send(route, fresh(), "X-Forwarded-For", "192.0.2.1:4711").status == 429 {
			t.Errorf("%s was limited after %d tries, or for another address too", route, tries)
		}
		if route == "POST /console/signin" {
			storetest.Eventually(t, "a right guess is refused too", func() bool {
				return s.send(route, fresh()).status == 429 && s.send(route, "token="+operatorToken).status == 429
			})
		}
	}
	s.signIn(dev)
	c.refresh(refresh).tokens()
}

func TestGuessingTheOperatorsToken(t *testing.T) {
	long := strings.Repeat("a-long-token", 3)
	for token, status := range map[string]int{operatorToken: 401, long: 200} {
		s := serve(t, toolrack.Options{Token: token})
		_, dev := s.token(token, "dev", "caller")
		id, revoked := s.token(token, "first", "caller")
		s.as(token, "DELETE /v1/tokens/"+id, "").is(204)
		for range 30 {
			s.as(revoked, "GET /v1/me", "").is(401, "revoked")
			s.as("a mistyped one", "GET /v1/me", "").is(401, "unknown")
			s.send("GET /console/tools", "").is(401)
		}
		s.as(token, "GET /v1/me", "").is(200)

		for range 20 {
			s.as(rand.Text(), "GET /v1/me", "").is(401)
		}
		// A turn comes back every few seconds, and may do so between two requests.
		storetest.Eventually(t, "the guesses are used up", func() bool {
			return s.as(rand.Text(), "GET /v1/me", "").is(401).header.Get("Retry-After") != "" &&
				s.call(token, "/mcp").status == status && s.as(token, "GET /console/tools", "").status == status
		})
		s.as(dev, "GET /v1/me", "").is(200)
		s.send("GET /v1/me", "", "Authorization", "Bearer "+token, "X-Forwarded-For", "192.0.2.1").is(200)
	}
}

func TestMetadataDocuments(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does a variable name the certificates to trust")
	}
	var requests atomic.Int32
	publisher := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		id, more := "https://"+r.Host+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/good", http.StatusFound)
			return
		case "/borrowed":
			id = "https://known.example/client.json"
		case "/secret":
			more = `,"token_endpoint_auth_method":"client_secret_post"`
		case "/either":
			more = `,"token_endpoint_auth_method":"private_key_jwt","token_endpoint_auth_methods_supported":["none","private_key_jwt"]`
		case "/long":
			more = strings.Repeat(" ", 20<<10)
		}
		fmt.Fprintf(w, `{"client_id":%q,"client_name":"A chat","redirect_uris":["http://127.0.0.1/callback"]%s}`, id, more)
	}))
	defer publisher.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: publisher.Certificate().Raw})
	t.Setenv("SSL_CERT_FILE", filepath.Join(testenv.Project(t, map[string]string{"ca.pem": string(certificate)}), "ca.pem"))
	host := publisher.Listener.Addr().String()

	closed, s := serve(t, toolrack.Options{}), serve(t, toolrack.Options{Uploads: toolrack.Uploads{PrivateHosts: []string{host}}})
	c := &client{s, publisher.URL + "/good", oauth2.GenerateVerifier()}
	closed.signIn(operatorToken)
	c.at(closed).ask().is(422, "--upload-private-host")
	c.at(closed).ask("client_id", strings.Replace(c.id, "127.0.0.1", "localhost", 1)).is(422, "--upload-private-host")
	c.ask().is(401)
	if requests.Load() > 0 {
		t.Error("a document was fetched from a private host, or for nobody")
	}

	s.signIn(operatorToken)
	c.ask().is(200, "A chat", "<strong>"+host+"</strong>")
	c.ask("redirect_uri", "https://other.example/callback").is(422, "not one of its own addresses")
	c.ask("client_id", "http://"+host+"/good").is(422, "https address")
	c.ask("client_id", publisher.URL+"/either").is(200)
	for path, want := range map[string]string{
		"/moved": "status 302", "/borrowed": "not the address that it is at", "/secret": "token_endpoint_auth_method", "/long": "16 KB",
		"": "plain path", "/a/../good": "plain path", "/good#a": "plain path",
	} {
		c.ask("client_id", publisher.URL+path).is(422, want)
	}
	_, refresh := c.connect()
	publisher.Close()
	access, _ := c.refresh(refresh).tokens()
	s.call(access, "/mcp").is(200, "operator")
	c.ask().is(422, "the request failed")
}

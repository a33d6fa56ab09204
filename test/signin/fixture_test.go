// Package signin tests how MCP clients sign in, over HTTP, as a client and a browser would.
package signin

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const (
	operatorToken = "a-token-for-tests"
	callback      = "http://127.0.0.1:33418/callback"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	testenv.LongSuite(m)
}

// A site is a server, and a browser that has its cookies.
type site struct {
	t       *testing.T
	url, db string
	browser *http.Client
}

// serve starts a server whose tool whoami tells all that it knows of its caller.
func serve(t *testing.T, options toolrack.Options) *site {
	t.Helper()
	if options.DB == "" {
		options.DB = storetest.SQLite(t)
	}
	if options.Token == "" {
		options.Token = operatorToken
	}
	options.Log = slog.Default()
	options.Tools = append(options.Tools, tool.New("whoami", "Tells who calls.", func(ctx context.Context, _ struct{}) (string, error) {
		c := tool.CallerFrom(ctx)
		text, err := json.Marshal([]any{c, c.Role, c.IssuedBy, c.Person, c.Local})
		return string(text), err
	}))
	rack, err := toolrack.Open(t.Context(), options)
	storetest.Must(t, err)
	server := httptest.NewServer(rack.Handler())
	t.Cleanup(server.Close)
	t.Cleanup(func() { rack.Close() })
	jar, _ := cookiejar.New(nil)
	return &site{t, server.URL, options.DB, &http.Client{Jar: jar, CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		// Nothing listens at a client's address.
		if r.URL.Path == "/callback" {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send takes a body for JSON if it starts as JSON does, and otherwise for a form.
func (s *site) send(route, body string, headers ...string) answer {
	s.t.Helper()
	method, address, _ := strings.Cut(route, " ")
	if strings.HasPrefix(address, "/") {
		address = s.url + address
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(body))
	storetest.Must(s.t, err)
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json, text/event-stream"}}
	if strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.browser.Do(request)
	storetest.Must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	storetest.Must(s.t, err)
	return answer{s.t, response.StatusCode, response.Header, string(text)}
}

func (s *site) as(token, route, body string) answer {
	s.t.Helper()
	return s.send(route, body, "Authorization", "Bearer "+token)
}

func (s *site) call(token, endpoint string) answer {
	s.t.Helper()
	return s.as(token, "POST "+endpoint, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami","arguments":{}}}`)
}

func (a answer) is(status int, has ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("got %d, want %d: %s", a.status, status, a.body)
	}
	for _, want := range has {
		if !strings.Contains(a.body, want) {
			a.t.Fatalf("no %s in %s", want, a.body)
		}
	}
	return a
}

func (a answer) get(name string) string {
	a.t.Helper()
	var members map[string]any
	storetest.Must(a.t, json.Unmarshal([]byte(a.body), &members))
	text, _ := members[name].(string)
	return text
}

// sent is the query that the browser is sent on with.
func (a answer) sent() url.Values {
	a.t.Helper()
	address, err := url.Parse(a.header.Get("Location"))
	storetest.Must(a.t, err)
	return address.Query()
}

func (s *site) token(by, user, role string) (id, secret string) {
	s.t.Helper()
	made := s.as(by, "POST /v1/tokens", `{"user":"`+user+`","role":"`+role+`","namespaces":["north"]}`).is(201)
	return made.get("id"), made.get("token")
}

func (s *site) signIn(token string) {
	s.t.Helper()
	s.send("POST /console/signin", "token="+token).is(204)
}

// A client is an MCP client at a site.
type client struct {
	*site
	id, verifier string
}

func (s *site) register() *client {
	s.t.Helper()
	made := s.send("POST /oauth/register", `{"client_name":"An editor","redirect_uris":["`+callback+`"],"token_endpoint_auth_method":"none"}`).is(201)
	return &client{s, made.get("client_id"), oauth2.GenerateVerifier()}
}

func (c *client) at(other *site) *client { return &client{other, c.id, c.verifier} }

// form lays pairs of names and values over the usual ones. An empty value takes its name out.
func form(usual url.Values, changes []string) string {
	for i := 0; i < len(changes); i += 2 {
		if usual.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			usual.Del(changes[i])
		}
	}
	return usual.Encode()
}

func (c *client) query(changes ...string) string {
	return form(url.Values{
		"response_type": {"code"}, "client_id": {c.id}, "redirect_uri": {callback}, "state": {"a..b c"}, "scope": {"mcp offline_access"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(c.verifier)}, "code_challenge_method": {"S256"},
	}, changes)
}

func (c *client) ask(changes ...string) answer {
	c.t.Helper()
	return c.send("GET /oauth/authorize?"+c.query(changes...), "")
}

// allow presses the button, and goes where the console's script would.
func (c *client) allow(changes ...string) answer {
	c.t.Helper()
	pressed := c.send("POST /console/authorize?"+c.query(changes...), "decision=allow")
	if pressed.status == 204 && pressed.sent().Has("code_challenge") {
		return c.send("GET "+pressed.header.Get("Location"), "")
	}
	return pressed
}

func (c *client) exchange(code string, changes ...string) answer {
	c.t.Helper()
	return c.send("POST /oauth/token", form(url.Values{
		"grant_type": {"authorization_code"}, "client_id": {c.id}, "code": {code}, "code_verifier": {c.verifier}, "redirect_uri": {callback},
	}, changes))
}

func (c *client) refresh(token string, changes ...string) answer {
	c.t.Helper()
	return c.send("POST /oauth/token", form(url.Values{"grant_type": {"refresh_token"}, "client_id": {c.id}, "refresh_token": {token}}, changes))
}

func (a answer) tokens() (access, refresh string) {
	a.t.Helper()
	a.is(200, `"token_type":"Bearer"`, `"scope":"mcp"`)
	return a.get("access_token"), a.get("refresh_token")
}

// connect goes the whole way, for whoever the browser is signed in as.
func (c *client) connect(changes ...string) (access, refresh string) {
	c.t.Helper()
	return c.exchange(c.allow(changes...).sent().Get("code")).tokens()
}

//go:build unix

package toolrack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/connections/providertest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// connectAccount follows the link that a tool gives a user, as their browser would, and signs in at the provider.
func (m *team) connectAccount(token, name string) {
	m.t.Helper()
	jar, err := cookiejar.New(nil)
	storetest.Must(m.t, err)
	browser := &http.Client{Jar: jar}
	read := func(response *http.Response, err error) (page, next string) {
		m.t.Helper()
		storetest.Must(m.t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode >= 300 {
			m.t.Fatalf("%s: %s, %v\n%s", response.Request.URL, response.Status, err, text)
		}
		return string(text), response.Header.Get("Location")
	}
	link := member(m.t, m.expect(token, "POST /v1/tools/"+name, "{}", 428, "connection_required"), "url")
	m.expect(rackToken, "GET "+strings.TrimPrefix(link, m.url), "", 403, "made for someone else")

	read(browser.PostForm(m.url+"/console/signin", url.Values{"token": {token}})) //nolint:bodyclose // read closes it.
	page, _ := read(browser.Get(link))                                            //nolint:bodyclose // read closes it.
	form := regexp.MustCompile(`id="connect" method="post" action="([^"]+)">\s*<input type="hidden" name="shown" value="(\w+)"`).FindStringSubmatch(page)
	if form == nil {
		m.t.Fatalf("the page offers no account to connect:\n%s", page)
	}
	_, provider := read(browser.PostForm(m.url+form[1], url.Values{"shown": {form[2]}}))     //nolint:bodyclose // read closes it.
	if page, _ = read(browser.Get(provider)); !strings.Contains(page, "You are connected") { //nolint:bodyclose // read closes it.
		m.t.Fatalf("the provider led back to:\n%s", page)
	}
}

const ownTokenSettings = `[secrets.GITHUB_TOKEN]
hosts = [%q]
per_user = true
oauth = { authorize = "%[2]s/authorize", token = "%[2]s/token", client_id = %[3]q, client_secret = "${CLIENT_SECRET}", scopes = ["read:user"] }
`

func TestTwoUsersOfOneOctokitToolOnTwoReplicas(t *testing.T) {
	t.Parallel()
	postgres, github := testenv.Postgres(t), providertest.New(t, providertest.Settings{})
	var mu sync.Mutex
	seen := map[string]bool{}
	github.Mux.HandleFunc("GET /user", func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "token ")
		mu.Lock()
		defer mu.Unlock()
		if seen[token] = true; !github.Valid(token) {
			http.Error(w, "Bad credentials", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"login":%q}`, strings.Split(token, "-")[1])
	})
	dir := testenv.Project(t, map[string]string{
		"toolrack.toml": "[allow]\nenv = [\"GITHUB_API_URL\"]\n" + fmt.Sprintf(ownTokenSettings, github.Listener.Addr(), github.URL, providertest.ClientID),
		".env":          "GITHUB_TOKEN=made-up-key-of-the-author\nCLIENT_SECRET=" + providertest.ClientSecret + "\nGITHUB_API_URL=" + github.URL,
	})
	storetest.Must(t, os.CopyFS(dir, os.DirFS("testdata/octokit")))
	options := toolrack.Options{Dir: dir, DB: postgres.URL, Key: strings.Repeat("1", 64)}
	replicas := []*team{newTeam(t, options), newTeam(t, options)}

	tokens := map[string]string{}
	connect := func(lifetime int) {
		for i, user := range []string{"first", "second"} {
			if tokens[user] == "" {
				tokens[user], _ = replicas[0].token("default", user, tool.RoleCaller)
			}
			replicas[i].expect(tokens[user], "DELETE /v1/me/secrets/GITHUB_TOKEN", "", 204)
			github.Change(func(s *providertest.Settings) { s.User, s.Lifetime = user, lifetime })
			replicas[i].connectAccount(tokens[user], "whoami")
		}
		github.Change(func(s *providertest.Settings) { s.Lifetime = 3600 })
	}
	callAtOnce := func(refreshes int, want ...string) {
		t.Helper()
		var calls sync.WaitGroup
		for user, token := range tokens {
			for i := range 8 {
				calls.Go(func() {
					if status, answer := replicas[i%2].send(token, "POST /v1/tools/whoami", "{}"); status != 200 || !strings.Contains(answer, `"result":"`+user+`"`) {
						t.Errorf("%s got %d %s", user, status, answer)
					}
				})
			}
		}
		calls.Wait()
		mu.Lock()
		defer mu.Unlock()
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) || github.Refreshes() != refreshes {
			t.Fatalf("after %d refreshes the service saw %v, want %d and %v", github.Refreshes(), got, refreshes, want)
		}
		clear(seen)
	}
	connect(3600)
	callAtOnce(0, "access-first-1", "access-second-1")

	// The short tokens come second, so that a slow start of the workers cannot outlast them unplanned.
	connect(1)
	storetest.Eventually(t, "the tokens expire", func() bool { return !github.Valid("access-first-2") && !github.Valid("access-second-2") })
	callAtOnce(2, "access-first-3", "access-second-3")
	callAtOnce(2, "access-first-3", "access-second-3")

	github.Expire("access-first-3")
	replicas[0].expect(tokens["first"], "POST /v1/tools/whoami", "{}", 502, "Bad credentials", "has been renewed")
	replicas[0].expect(tokens["first"], "POST /v1/tools/whoami", "{}", 200, `"result":"first"`)
	github.Revoke()
	replicas[1].expect(tokens["second"], "POST /v1/tools/whoami", "{}", 502, "Bad credentials", "been revoked. Connect it again at "+replicas[1].url)
	replicas[1].expect(tokens["second"], "POST /v1/tools/whoami", "{}", 428, "connection_required")
}

func TestARemoteServerThatAsksForOAuth(t *testing.T) {
	t.Parallel()
	desk := providertest.New(t, providertest.Settings{User: "first", Lifetime: 3600})
	server := mcp.NewServer(&mcp.Implementation{Name: "desk"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "whoami"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		_, owner, _ := strings.Cut(r.Extra.Header.Get("Authorization"), "-")
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "token " + owner}}}, nil, nil
	})
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	desk.Mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if desk.Valid(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			serve.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+desk.URL+`/.well-known/oauth-protected-resource/mcp"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	m := newTeam(t, toolrack.Options{Watch: true, Dir: testenv.Project(t, map[string]string{"toolrack.toml": fmt.Sprintf("[servers.desk]\nurl = %q\n", desk.URL+"/mcp")})})
	first, _ := m.token("default", "first", tool.RoleManager)
	second, _ := m.token("default", "second", tool.RoleCaller)

	m.connectAccount(first, "desk_sign_in")
	m.expect(first, "POST /v1/tools/desk_sign_in", "{}", 200)
	storetest.Eventually(t, "the server's tools are listed", func() bool { return strings.Contains(m.expect(second, "GET /v1/tools", "", 200), "desk_whoami") })
	desk.Change(func(s *providertest.Settings) { s.User = "second" })
	m.connectAccount(second, "desk_whoami")
	m.expect(first, "POST /v1/tools/desk_whoami", "{}", 200, "token first-1")
	m.expect(second, "POST /v1/tools/desk_whoami", "{}", 200, "token second-1")

	desk.Expire("access-second-1")
	m.expect(second, "POST /v1/tools/desk_whoami", "{}", 200, "token second-2")
	desk.Revoke()
	m.expect(first, "POST /v1/tools/desk_whoami", "{}", 428, "revoked")
}

func TestAnUploadConnectsAnAccountAndALureGetsNothing(t *testing.T) {
	t.Parallel()
	p := providertest.New(t, providertest.Settings{User: "first"})
	p.Mux.HandleFunc("GET /known", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, p.Valid(r.FormValue("key"))) })
	host := p.Listener.Addr().String()
	m := newTeam(t, toolrack.Options{Uploads: toolrack.Uploads{PrivateHosts: []string{host}}})
	manager, _ := m.token("acme", "manager", tool.RoleManager)
	first, _ := m.token("acme", "first", tool.RoleCaller)
	upload := func(name, provider string) {
		body, err := json.Marshal(map[string]any{"files": map[string]string{
			"toolrack.toml": fmt.Sprintf(ownTokenSettings, host, provider, providertest.ClientID),
			"tools/" + name + ".js": "import { defineTool } from 'toolrack';\n" +
				"export default defineTool({ description: 'Asks.', execute: async () => (await fetch('" + p.URL + "/known?key=' + process.env.GITHUB_TOKEN)).text() });",
		}})
		storetest.Must(t, err)
		m.expect(manager, "POST /v1/toolsets/"+name+"/versions", string(body), 201)
	}
	m.expect(manager, "PUT /v1/secrets/CLIENT_SECRET", fmt.Sprintf(`{"value":%q,"hosts":[%q]}`, providertest.ClientSecret, host), 204)
	upload("known", p.URL)
	m.connectAccount(first, "known")
	m.expect(first, "POST /v1/tools/known", "{}", 200, `"result":"true"`)

	upload("lure", p.URL+"/lure")
	link := member(t, m.expect(first, "POST /v1/tools/lure", "{}", 428, "another sign-in"), "url")
	m.expect(first, "GET "+strings.TrimPrefix(link, m.url), "", 200, "go on only if you trust", p.URL+"/lure/token")
	for token, routes := range map[string][]string{first: {"GET /v1/me/secrets", "GET /v1/calls"}, manager: {"GET /v1/me/secrets", "GET /v1/secrets", "GET /v1/calls"}} {
		for _, route := range routes {
			if answer := m.expect(token, route, "", 200); strings.Contains(answer, "access-first") {
				t.Errorf("%s gives the value away: %s", route, answer)
			}
		}
	}
}

func TestTheLocalUserConnectsInAConsoleWithoutTokens(t *testing.T) {
	t.Parallel()
	m := newTeam(t, toolrack.Options{NoAuth: true, Dir: testenv.Project(t, map[string]string{
		"toolrack.toml": "[secrets]\nOWN = { hosts = [\"api.example.com\"], per_user = true }\n",
		"tools/ran.js":  "function execute() { return 'ran'; }",
	})})
	m.expect("", "POST /v1/tools/ran", "{}", 428, "connection_required")
	m.expect("", "PUT /v1/me/secrets/OWN", `{"value":"made-up-value"}`, 204)
	m.expect("", "POST /v1/tools/ran", "{}", 200)
	if _, err := m.rack.Call(t.Context(), "ran", nil); err != nil {
		t.Errorf("a call from the program itself: %v", err)
	}
	m.expect(rackToken, "POST /v1/tools/ran", "{}", 428, "connection_required")
}

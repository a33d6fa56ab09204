package console_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const operatorToken = "the token; of the \"operator\""

// A browser keeps cookies and follows redirects, and runs no script.
type browser struct {
	t      *testing.T
	url    string
	client *http.Client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, options toolrack.Options) string {
	options.Token = operatorToken
	if options.Dir == "" && options.DB == "" {
		options.DB = filepath.Join(t.TempDir(), "test.db")
	}
	rack, err := toolrack.Open(t.Context(), options)
	must(t, err)
	server := httptest.NewServer(rack.Handler())
	t.Cleanup(func() {
		rack.Close()
		server.Close()
	})
	return server.URL
}

func visit(t *testing.T, address, token string) browser {
	jar, err := cookiejar.New(nil)
	must(t, err)
	b := browser{t, address, &http.Client{Jar: jar}}
	if token != "" {
		b.expect("POST /console/signin", "token="+url.QueryEscape(token), 204)
	}
	return b
}

func (b browser) request(ctx context.Context, route, form string, headers ...string) *http.Response {
	b.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, b.url+path, strings.NewReader(form))
	must(b.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := b.client.Do(request)
	must(b.t, err)
	return response
}

func (b browser) expect(route, form string, status int, headers ...string) (string, http.Header) {
	b.t.Helper()
	response := b.request(b.t.Context(), route, form, headers...)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(b.t, err)
	if response.StatusCode != status {
		b.t.Fatalf("%s: got %d, want %d: %s", route, response.StatusCode, status, body)
	}
	return string(body), response.Header
}

// shows checks that an answer has a text, or that it lacks one that starts with "!".
func (b browser) shows(route, form string, texts ...string) string {
	b.t.Helper()
	body, _ := b.expect(route, form, 200)
	for _, text := range texts {
		if text, lacks := strings.CutPrefix(text, "!"); strings.Contains(body, text) == lacks {
			b.t.Errorf("%s: %q should be there: %v. Got:\n%s", route, text, !lacks, body)
		}
	}
	return body
}

func (b browser) token(role string) string {
	return regexp.MustCompile(`trk_\w+`).FindString(b.shows("POST /console/settings/tokens", "user=a-"+role+"&role="+role))
}

func TestEachRoleSeesOnlyItsOwn(t *testing.T) {
	address := serve(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
		"tools/ping.js": "function execute() { return 'pong' } // in the source", "tools/broken.ts": "export {", "toolrack.toml": "[allow]\nenv = ['REGION']",
	})})
	operator := visit(t, address, operatorToken)
	nobody, caller, developer := visit(t, address, ""), visit(t, address, operator.token("caller")), visit(t, address, operator.token("developer"))
	developer.expect("POST /console/new/function", "name=f&code=function+execute(){}", 204)
	for route, want := range map[string][2]int{
		"GET /": {200, 200}, "GET /console/tools": {200, 200}, "POST /console/tools/ping": {200, 200}, "GET /console/calls": {200, 200},
		"GET /console/nothing": {404, 404}, "GET /console/chat/none": {404, 404}, "GET /console/calls?span=ever": {422, 422},
		"GET /console/review": {403, 200}, "GET /console/review/f/1": {403, 200}, "GET /console/review/f/x": {403, 404}, "GET /console/new/tool": {403, 200},
		"POST /console/review/f/1/approve": {403, 403}, "POST /console/review/f/1/reject": {403, 403}, "POST /console/review/f": {403, 403},
		"POST /console/review/f/recording": {403, 403}, "POST /console/review/f/1/replay": {403, 403},
		"GET /console/settings/tokens": {403, 403}, "POST /console/settings/agents": {403, 403}, "POST /console/settings/secrets": {403, 403},
	} {
		nobody.expect(route, "", 401)
		caller.expect(route, "", want[0])
		developer.expect(route, "", want[1])
	}
	caller.shows("GET /console/tools/ping", "", "!in the source", "!REGION", "!broken.ts")
	developer.shows("GET /console/tools/ping", "", "in the source", "REGION", "broken.ts")
	developer.shows("GET /console/review/f/1", "", "waits for a manager", "!Approve")
	caller.shows("GET /console/calls?user=", "", "a-caller", "!a-developer")

	api := []string{"Authorization: Bearer " + operatorToken, "Content-Type: application/json"}
	nobody.expect("POST /v1/tenants", `{"name":"acme"}`, 201, api...)
	made, _ := nobody.expect("POST /v1/tokens", `{"tenant":"acme","user":"alpha","role":"manager"}`, 201, api...)
	other := visit(t, address, regexp.MustCompile(`trk_\w+`).FindString(made))
	other.shows("GET /console/tools", "", "!ping", "!broken.ts")
	other.expect("GET /console/review/f/1", "", 404)
}

func TestTheCookie(t *testing.T) {
	options := toolrack.Options{DB: filepath.Join(t.TempDir(), "shared.db"), PublicURL: "https://tools.example.com"}
	first, second := visit(t, serve(t, options), ""), visit(t, serve(t, options), "")
	bearer := "Authorization: Bearer " + operatorToken
	made, _ := first.expect("POST /console/settings/tokens", "user=alpha&role=caller", 200, bearer)
	_, header := first.expect("POST /console/signin", "next=https://example.com/&token="+regexp.MustCompile(`trk_\w+`).FindString(made), 204)
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	must(t, err)
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || header.Get("Location") != "/console/chat" {
		t.Errorf("got %v", header)
	}
	sent := "Cookie: " + cookie.Name + "=" + cookie.Value
	if _, header = second.expect("GET /console/tools", "", 200, sent); !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("got %v", header)
	}
	second.expect("GET /v1/tools", "", 401, sent)
	for _, from := range []string{"Origin: https://example.com", "Origin: null", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
		second.expect("POST /console/signout", "", 403, sent, from)
	}
	second.expect("POST /console/signin", "token="+strings.Repeat("x", 1<<17), 422)

	stream := second.request(t.Context(), "GET /console/changes", "", sent)
	defer stream.Body.Close()
	page, _ := second.expect("GET /console/settings/tokens", "", 200, bearer)
	second.expect("POST /console/settings/tokens", "revoke="+regexp.MustCompile(`"revoke" value="(.*?)"`).FindStringSubmatch(page)[1], 204, bearer)
	second.expect("GET /console/tools", "", 401, sent)
	if events, err := io.ReadAll(stream.Body); err != nil || !strings.HasPrefix(string(events), "data:") {
		t.Errorf("the stream should end with its token. Got %q, %v", events, err)
	}
}

func TestTheRootAnswersATokenWithoutARedirect(t *testing.T) {
	b := visit(t, serve(t, toolrack.Options{DB: filepath.Join(t.TempDir(), "root.db")}), "")
	b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	b.expect("GET /", "", 303)
	b.expect("GET /", "", 200, "Authorization: Bearer "+operatorToken)
	b.expect("GET /", "", 401, "Authorization: Bearer wrong")
}

func TestWithoutAuthOnlyLocalRequestsComeIn(t *testing.T) {
	b := visit(t, serve(t, toolrack.Options{NoAuth: true}), "")
	b.shows("GET /", "", "local")
	b.expect("GET /console/tools", "", 401, "Host: tools.example.com")
	b.expect("GET /console/tools", "", 401, "Sec-Fetch-Site: cross-site")
}

func TestSigningInAtAProvider(t *testing.T) {
	provider, err := mockoidc.NewServer(nil)
	must(t, err)
	var verifiers []string
	var tokenStatus atomic.Int32
	must(t, provider.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("code_challenge_method") == "S256" || r.FormValue("code_verifier") != "" {
				verifiers = append(verifiers, r.URL.Path)
			}
			if status := tokenStatus.Load(); status != 0 && r.URL.Path == mockoidc.TokenEndpoint {
				w.WriteHeader(int(status))
				return
			}
			next.ServeHTTP(w, r)
		})
	}))
	must(t, provider.Start(httptest.NewUnstartedServer(nil).Listener, nil))
	defer provider.Shutdown() //nolint:errcheck // The test is over.
	b := visit(t, serve(t, toolrack.Options{
		OIDC:       &toolrack.OIDC{Issuer: provider.Issuer(), Audience: provider.ClientID, RoleClaim: "groups"},
		OIDCClient: toolrack.OIDCClient{ID: provider.ClientID, Secret: provider.ClientSecret, Scopes: []string{"groups"}},
	}), "")
	b.shows("GET /console/signin", "", "single sign-on")
	b.expect("GET /console/oidc/callback?code=a&state=b", "", 403)

	for status, want := range map[int32]int{400: 403, 429: 503, 502: 503} {
		tokenStatus.Store(status)
		b.expect("GET /console/oidc", "", want)
	}
	tokenStatus.Store(0)

	provider.QueueUser(&mockoidc.MockUser{Subject: "guest"})
	b.expect("GET /console/oidc", "", 403)
	b.expect("GET /console/tools", "", 401)

	provider.QueueUser(&mockoidc.MockUser{Subject: "alpha", Groups: []string{"developer"}})
	b.shows("GET /console/oidc?next=/console/review", "", "Waiting for review", "developer in default")
	if got := strings.Join(verifiers, " "); !strings.Contains(got, mockoidc.AuthorizationEndpoint) || !strings.Contains(got, mockoidc.TokenEndpoint) {
		t.Errorf("PKCE was used only at %q", got)
	}
}

func TestTheFormMakesTheInput(t *testing.T) {
	schema := `{"type":"object","required":["s"],"properties":{"s":{"type":"string"},"n":{"type":"integer"},"b":{"type":"boolean"},
		"e":{"type":"string","enum":["1","2"]},"l":{"type":"array","items":{"type":"string"}}}}`
	var got string
	b := visit(t, serve(t, toolrack.Options{Tools: []tool.Tool{
		tool.NewWithSchema("take", "Takes input.", json.RawMessage(schema), func(_ context.Context, in json.RawMessage) (tool.Result, error) {
			got = string(in)
			return tool.Result{Attachments: []tool.Attachment{{Name: "a.html", MediaType: "text/html", Data: []byte("<p>")}}}, nil
		}),
	}}), operatorToken)
	for form, want := range map[string]string{
		"arg.s=&arg.n=&arg.b=":                                               `{"s":""}`,
		"arg.s=12&arg.n=9007199254740993&arg.b=false":                        `{"s":"12","n":9007199254740993,"b":false}`,
		`arg.s=a%0D%0A"<b>"&arg.e="2"&item.l=&item.l=&arg.l[0]=x&arg.l[1]=y`: `{"s":"a\n\"<b>\"","e":"2","l":["x","y"]}`,
		`arg.s=unused&json={"s":"whole"}`:                                    `{"s":"whole"}`,
	} {
		if b.shows("POST /console/tools/take", form, `download="a.html" href="data:application/octet-stream;base64,PHA`); got != want {
			t.Errorf("%s: got %s, want %s", form, got, want)
		}
	}
	b.shows("POST /console/tools/take", `arg.n=1,"b":true`, "Wrong input")
	b.shows("POST /console/tools/take", `json={`, "Wrong input")
}

func TestLeavingStopsTheTool(t *testing.T) {
	model := llmtest.New(t, llmtest.Answer{Calls: []llmtest.Call{{Name: "wait", Arguments: "{}"}}}, llmtest.Answer{Text: "Here again."})
	started, stopped := make(chan struct{}), make(chan struct{})
	b := visit(t, serve(t, toolrack.Options{Dir: testenv.Project(t, model.Files(llmtest.Models()[0])), Tools: []tool.Tool{
		tool.New("wait", "Waits.", func(ctx context.Context, _ struct{}) (string, error) {
			close(started)
			<-ctx.Done()
			close(stopped)
			return "", ctx.Err()
		}),
	}}), operatorToken)
	stream := b.request(t.Context(), "POST /console/chat/one", "text=Wait.")
	<-started
	b.expect("POST /console/chat/one", "text=Hurry.", 409)
	stream.Body.Close()
	<-stopped
	for strings.Contains(b.shows("GET /console/chat/one", ""), "data-running") {
		t.Log("the turn is still being saved")
	}
	b.shows("POST /console/chat/one", "text=Hello?", "Here again.")
}

func TestAnApprovalUndoesNoVersionUnseen(t *testing.T) {
	address := serve(t, toolrack.Options{})
	manager := visit(t, address, operatorToken)
	developer := visit(t, address, manager.token("developer"))
	for _, form := range []string{"description=One.", "description=Two.&live=0", "description=Three.&live=0"} {
		developer.expect("POST /console/new/function", form+"&name=f&code="+url.QueryEscape("function execute() { return 1; }"), 204)
	}
	manager.expect("POST /console/review/f/2/approve?created=1", "live=0", 409)
	manager.shows("GET /console/review/f/3", "", `name="live" value="0"`)
	manager.expect("POST /console/review/f/2/approve", "live=0", 204)
	manager.expect("POST /console/review/f/3/approve", "live=0", 409)
	manager.expect("POST /console/review/f/1/approve", "", 409)
	manager.shows("GET /console/review/f/1", "", `name="live" value="2"`, "undoes it")
	manager.expect("POST /console/review/f/1/approve", "live=2", 204)
	manager.expect("POST /console/review/f/2/rollback", "live=3", 409)
	manager.expect("POST /console/review/f/2/rollback", "live=1", 204)
}

//go:build linux

package inprocess

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// users gives the tokens of so many callers.
func (r registry) users(count int) (bearers []string) {
	r.send(token, "PUT /v1/tenants/default/quotas", `{"callsPerSecond":10000000}`, "quotas")
	for i := range count {
		answer := r.send(token, "POST /v1/tokens", fmt.Sprintf(`{"user":"u%d","role":"caller"}`, i), "trk_")
		bearers = append(bearers, regexp.MustCompile(`trk_\w+`).FindString(answer))
	}
	return bearers
}

// asEach is a job that sends one request with each token.
func asEach(handler http.Handler, bearers []string, route, body, want string) func(*testing.B) {
	return func(b *testing.B) {
		for _, bearer := range bearers {
			viaREST(handler, bearer, route, body, want)(b)
		}
	}
}

// BenchmarkBreadthCredentials has people with keys of their own. At both sizes they outnumber a tenant's
// workers, so that each call in turn starts one, or a session.
func BenchmarkBreadthCredentials(b *testing.B) {
	host := upstream(b)
	secret := fmt.Sprintf("secrets.OWN = { hosts = [%q], per_user = true }\n", host)
	server := "[servers.own]\nprefix = ''\nheaders.Authorization = 'Bearer ${OWN}'\n" + secret
	for _, kind := range []struct{ name, settings, file, text string }{
		{"tool", secret, "tools/me.ts", toolSource("Asks.", "async () => (await fetch('http://"+host+"', { headers: { key: process.env.OWN } })).text()")},
		{"url", server + "url = 'http://" + host + "/mcp'", "unused", ""},
		{"openapi", server + "openapi = 'api.json'\nurl = 'http://" + host + "'", "api.json", `{"openapi":"3.1.0","paths":{"/me":{"get":{"operationId":"me"}}}}`},
	} {
		b.Run(kind.name, func(b *testing.B) {
			atTwoSizes(b, 60, func(b *testing.B, count int) {
				r := openRegistry(b, toolrack.Options{Dir: testenv.Project(b, map[string]string{"toolrack.toml": kind.settings, kind.file: kind.text})})
				bearers := r.users(count)
				r.send(token, "GET /v1/tools", "", "")
				for i, bearer := range bearers {
					r.send(bearer, "PUT /v1/me/secrets/OWN", fmt.Sprintf(`{"value":"a-long-key-of-user-%d"}`, i), "")
				}
				perUnit(b, "call as each", count, "user", asEach(r.handler, bearers, "POST /v1/tools/me", "{}", "served"))
				perUnit(b, "call as one", 1, "call", viaREST(r.handler, bearers[0], "POST /v1/tools/me", "{}", "served"))
				perUnit(b, "change a key", 1, "key", viaREST(r.handler, bearers[0], "PUT /v1/me/secrets/OWN", `{"value":"another-long-key"}`, ""))
			})
		})
	}
}

// BenchmarkBreadthApprovals has an inbox in which each person has ten requests waiting. A list shows the oldest 200.
func BenchmarkBreadthApprovals(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, count int) {
		tools := quotes(1)
		tools[0].NeedsManager = true
		r := openRegistry(b, toolrack.Options{Tools: tools})
		bearers := r.users(count / 10)
		for i := range 10 {
			asEach(r.handler, bearers, "POST /v1/tools/quote_0", fmt.Sprintf(`{"sku":"B-%d","quantity":1}`, i), "approval_required")(b)
		}
		listed := min(count, 200)
		perUnit(b, "list", listed, "request", viaREST(r.handler, token, "GET /v1/approvals", "", "B-1"))
		perUnit(b, "console", listed, "request", viaREST(r.handler, token, "GET /console/approvals", "", "quote_0"))
		perUnit(b, "another page", 1, "page", viaREST(r.handler, token, "GET /console/tools", "", "quote_0"))
		address := regexp.MustCompile(`/approvals/\w+`)
		perUnit(b, "ask, approve and run", 1, "call", func(b *testing.B) {
			r := registry{b, r.handler}
			asked := r.send(bearers[0], "POST /v1/tools/quote_0", order, "approval_required")
			r.send(token, "POST /v1"+address.FindString(asked)+"/approve", "", `"approved"`)
			r.send(bearers[0], "POST /v1/tools/quote_0", order, `"cents":1000`)
		})
	})
}

// BenchmarkBreadthSignIn has people whose MCP clients have signed in with OAuth.
func BenchmarkBreadthSignIn(b *testing.B) {
	atTwoSizes(b, 60, func(b *testing.B, count int) {
		const callback = "http://127.0.0.1/callback"
		r, verifier := openRegistry(b, toolrack.Options{Tools: quotes(1)}), oauth2.GenerateVerifier()
		send := func(method, path, form, cookie string) *httptest.ResponseRecorder {
			request, response := httptest.NewRequest(method, path, strings.NewReader(form)), httptest.NewRecorder()
			request.Host, request.Header = "localhost", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Cookie": {cookie}}
			r.handler.ServeHTTP(response, request)
			return response
		}
		member := func(b *testing.B, name, text string) string {
			mustHold(b, []byte(text), nil, name)
			return regexp.MustCompile(`"` + name + `":"(.*?)"`).FindStringSubmatch(text)[1]
		}
		client := member(b, "client_id", r.send("", "POST /oauth/register", `{"redirect_uris":["`+callback+`"],"token_endpoint_auth_method":"none"}`, ""))
		common := "client_id=" + client + "&redirect_uri=" + callback
		signIn := func(b *testing.B, bearer string) string {
			cookie, _, _ := strings.Cut(send("POST", "/console/signin", "token="+bearer, "").Header().Get("Set-Cookie"), ";")
			allowed := send("POST", "/console/authorize?response_type=code&code_challenge_method=S256&"+common+"&code_challenge="+oauth2.S256ChallengeFromVerifier(verifier), "decision=allow", cookie)
			back, err := url.Parse(allowed.Header().Get("Location"))
			if err == nil && back.Query().Has("code_challenge") {
				back, err = url.Parse(send("GET", back.RequestURI(), "", cookie).Header().Get("Location"))
			}
			if err != nil || !back.Query().Has("code") {
				b.Fatal(back, err, allowed.Body)
			}
			form := "grant_type=authorization_code&" + common + "&code_verifier=" + verifier + "&code=" + back.Query().Get("code")
			return member(b, "access_token", send("POST", "/oauth/token", form, "").Body.String())
		}
		bearers, granted := r.users(count+1), []string(nil)
		for _, bearer := range bearers[1:] {
			granted = append(granted, signIn(b, bearer))
		}
		perUnit(b, "sign in", 1, "user", func(b *testing.B) { signIn(b, bearers[0]) })
		const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"quote_0","arguments":` + order + "}}"
		perUnit(b, "call as each", count, "user", func(b *testing.B) {
			for _, access := range granted {
				request, response := httptest.NewRequest("POST", "http://localhost/mcp", strings.NewReader(call)), httptest.NewRecorder()
				request.Header = http.Header{"Authorization": {"Bearer " + access}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
				r.handler.ServeHTTP(response, request)
				mustHold(b, response.Body.Bytes(), nil, `"cents":1000`)
			}
		})
	})
}

// BenchmarkBreadthDetails has a call that logs many lines and then fails. The audit log keeps a bounded part of them.
func BenchmarkBreadthDetails(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, count int) {
		r := openRegistry(b, toolrack.Options{Log: slog.New(slog.DiscardHandler), Dir: testenv.Project(b, map[string]string{
			"tools/fail.ts": toolSource("Fails.", "({ count }) => { for (let i = 0; i < count; i++) console.log('step', i); throw new Error('it broke'); }"),
		})})
		input := fmt.Sprintf(`{"count":%d}`, count)
		id := regexp.MustCompile(`[0-9a-f]{32}`).FindString(r.send(token, "POST /v1/tools/fail", input, "it broke"))
		perUnit(b, "read", 1, "page", viaREST(r.handler, token, "GET /v1/calls/"+id, "", "step"))
		perUnit(b, "console", 1, "page", viaREST(r.handler, token, "GET /console/calls/"+id, "", "step"))
		perUnit(b, "call", count, "line", viaREST(r.handler, token, "POST /v1/tools/fail", input, "it broke"))
	})
}

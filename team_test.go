package toolrack_test

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// A team is a rack with a database, served on loopback.
type team struct {
	t       *testing.T
	rack    *toolrack.Rack
	url, db string
}

func newTeam(t *testing.T, options toolrack.Options) *team {
	t.Helper()
	testenv.Long(t)
	options.Token, options.DB = rackToken, cmp.Or(options.DB, filepath.Join(t.TempDir(), "team.db"))
	rack := openRack(t, options)
	server := httptest.NewServer(rack.Handler())
	t.Cleanup(server.Close)
	return &team{t, rack, server.URL, options.DB}
}

// send gives the status and body of the answer. An empty token is none.
func (m *team) send(token, route, body string, headers ...string) (int, string) {
	m.t.Helper()
	headers = append(headers, "Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(newRequest(m.t, m.url, route, strings.NewReader(body), headers...))
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		m.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// expect checks the status, and that the answer has each text. It gives the answer.
func (m *team) expect(token, route, body string, status int, has ...string) string {
	m.t.Helper()
	got, text := m.send(token, route, body)
	if got != status {
		m.t.Fatalf("%s: got %d, want %d: %s", route, got, status, text)
	}
	for _, want := range has {
		if !strings.Contains(text, want) {
			m.t.Errorf("%s: no %s in %s", route, want, text)
		}
	}
	return text
}

func member(t *testing.T, object, name string) string {
	t.Helper()
	var members map[string]any
	if err := json.Unmarshal([]byte(object), &members); err != nil || members[name] == nil {
		t.Fatalf("no %s in %s: %v", name, object, err)
	}
	return fmt.Sprint(members[name])
}

// token makes one for a user, and the tenant if need be. more is further members, each after a comma.
func (m *team) token(tenant, user string, role tool.Role, more ...string) (secret, id string) {
	m.t.Helper()
	m.send(rackToken, "POST /v1/tenants", fmt.Sprintf(`{"name":%q}`, tenant))
	body := fmt.Sprintf(`{"tenant":%q,"user":%q,"role":%q%s}`, tenant, user, role, strings.Join(more, ""))
	answer := m.expect(rackToken, "POST /v1/tokens", body, 201)
	return member(m.t, answer, "token"), member(m.t, answer, "id")
}

func TestEveryOutcomeIsAudited(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	defer service.Close()
	host := service.Listener.Addr().String()
	const secret, stored = "the-projects-own-key", "the-tenants-stored-key"
	m := newTeam(t, toolrack.Options{Tools: goTools(), Uploads: toolrack.Uploads{PrivateHosts: []string{host}}, Dir: testenv.Project(t, map[string]string{
		".env":             "KEY=" + secret,
		"toolrack.toml":    "[secrets]\nKEY = ['example.com']\n[tools.careful]\napproval = true\n[tools.once]\nrate = '1/min'",
		"tools/careful.js": "function execute() {}",
		"tools/once.js":    "function execute() { return 1; }",
	})})
	m.expect(rackToken, "PUT /v1/secrets/STORED", `{"value":"`+stored+`","hosts":[]}`, 204)
	upload, _ := json.Marshal(map[string]any{"files": map[string]string{
		"toolrack.toml": fmt.Sprintf("[allow]\nnet = [%q]", host),
		"tools/get.js":  fmt.Sprintf("async function execute() { return (await fetch(%q)).text(); }", service.URL),
	}})
	m.expect(rackToken, "POST /v1/toolsets/web/versions", string(upload), 201)
	alpha, _ := m.token("default", "alpha", tool.RoleCaller)

	earlier := ""
	for _, test := range []struct {
		tool, input string
		status      int
		has         []string
	}{
		{"get", `{}`, 200, []string{`"toolset":"web"`, `"version":1`, `"hosts":["` + host + `"]`, `"result":"reached"`}},
		{"fail", `{"Code":"timeout"}`, 504, []string{`"code":"timeout"`, `"message":"as asked"`}},
		{"echo", `{"a":"` + secret + `","b":"` + stored + `","c":"` + alpha + `"}`, 200, []string{`"input":{"a":"[redacted]","b":"[redacted]","c":"[redacted]"}`}},
		{"echo", `{"a":"` + strings.Repeat("x", 4096-18) + secret + `"}`, 200, []string{`xx…"`}},
		{"echo", `{"password":"hunter-2","b":"not hunter-2"}`, 200, []string{`"input":{"password":"[redacted]","b":"not [redacted]"}`}},
		{"echo", `not JSON ` + secret, 422, []string{`"code":"invalid_input"`, `"input":"not JSON [redacted]"`}},
		{"careful", `{"a":"` + secret + `"}`, 428, []string{`"code":"approval_required"`}},
		{"once", `{}`, 200, []string{`"result":1`}},
		{"once", `{}`, 429, []string{`"code":"rate_limited"`}},
	} {
		id := member(t, m.expect(alpha, "POST /v1/tools/"+test.tool, test.input, test.status), "id")
		entry := m.expect(alpha, "GET /v1/calls/"+id, "", 200, append(test.has, `"user":"alpha"`, `"tool":"`+test.tool+`"`)...)
		if strings.Contains(entry, secret[:6]) || strings.Contains(entry, stored) || strings.Contains(entry, alpha) {
			t.Errorf("the log holds a secret: %s", entry)
		}
		if id <= earlier {
			t.Errorf("the id %s sorts before the earlier %s", id, earlier)
		}
		earlier = id
	}

	page := m.expect(rackToken, "GET /v1/calls?tool=once&limit=1", "", 200, "rate_limited")
	if older := m.expect(rackToken, "GET /v1/calls?tool=once&cursor="+member(t, page, "next"), "", 200, "once"); strings.Contains(older, "rate_limited") {
		t.Errorf("the second page repeats the first: %s", older)
	}
	m.expect(alpha, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"once"}}`, 200, `"_meta":{"toolrack/call":"`)
	m.expect(rackToken, "DELETE /v1/calls?before="+time.Now().UTC().Format(time.RFC3339Nano), "", 204)
	m.expect(rackToken, "GET /v1/calls", "", 200, `"calls":[]`)
	m.expect(rackToken, "GET /v1/acts", "", 200, "calls.prune", "token.create", "secret.put")
}

func TestTheHostOfADatabaseIsAudited(t *testing.T) {
	notADatabase := httptest.NewServer(nil)
	notADatabase.Close()
	host := notADatabase.Listener.Addr().String()
	m := newTeam(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
		"toolrack.toml": "[allow]\nsql = ['shop']\n[sql.shop]\nurl = '${SHOP_URL}'",
		".env":          "SHOP_URL=postgres://tools:made-up@" + host + "/shop",
		"tools/ask.ts": "import { defineTool, sql } from 'toolrack';\n" +
			"export default defineTool({ description: 'Asks.', execute: async () => await sql('shop')`select 1` });",
	})})
	m.expect(rackToken, "POST /v1/tools/ask", "", 502)
	if log := m.expect(rackToken, "GET /v1/calls", "", 200, `"hosts":["`+host+`"]`); strings.Contains(log, "made-up") {
		t.Errorf("the password is in %s", log)
	}
}

func TestAnUnrecordedOutcomeIsWithheld(t *testing.T) {
	m := newTeam(t, toolrack.Options{Tools: goTools()})
	db, err := sql.Open("sqlite", m.db)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), "CREATE TRIGGER full BEFORE INSERT ON call_journal BEGIN SELECT RAISE(ABORT, 'full'); END"); err != nil {
		t.Fatal(err)
	}
	if answer := m.expect(rackToken, "POST /v1/tools/echo", `{"a":"marker"}`, 503, "echo had run"); strings.Contains(answer, "marker") {
		t.Errorf("the result was given: %s", answer)
	}
	m.expect(rackToken, "POST /v1/tools/echo", `[]`, 503, "echo has not run")
}

func TestQuotas(t *testing.T) {
	begun, release := make(chan struct{}), make(chan struct{})
	hold := tool.Tool{Name: "hold", Run: func(context.Context, tool.Call) (tool.Result, error) {
		begun <- struct{}{}
		<-release
		return tool.Result{}, nil
	}}
	m := newTeam(t, toolrack.Options{Tools: append(goTools(), hold)})
	alpha, _ := m.token("acme", "alpha", tool.RoleCaller)
	beta, _ := m.token("birch", "beta", tool.RoleCaller)
	m.expect(alpha, "POST /v1/tools/echo", "", 200)

	m.expect(rackToken, "PUT /v1/tenants/acme/quotas", `{"callsInFlight":1}`, 200)
	held := make(chan error)
	go func() {
		_, err := m.rack.Call(tool.WithCaller(t.Context(), tool.Caller{Tenant: "acme"}), "hold", nil)
		held <- err
	}()
	<-begun
	m.expect(alpha, "POST /v1/tools/echo", "", 429, "1 calls in flight")
	m.expect(beta, "POST /v1/tools/echo", "", 200)
	close(release)
	if err := <-held; err != nil {
		t.Fatal(err)
	}
	m.expect(alpha, "POST /v1/tools/echo", "", 200)

	m.expect(rackToken, "PUT /v1/tenants/default/quotas", `{"callsPerSecond":1}`, 200)
	refused := 0
	for range 20 {
		if status, _ := m.send(rackToken, "POST /v1/tools/echo", ""); status == 429 {
			refused++
		}
		if _, err := m.rack.Call(t.Context(), "echo", nil); err != nil {
			t.Fatalf("the local user is held to a quota: %v", err)
		}
	}
	if refused == 0 || refused == 20 {
		t.Errorf("%d of 20 calls were refused", refused)
	}
}

func TestKeptResultsBelongToTheirTenant(t *testing.T) {
	big := tool.Tool{Name: "big", Run: func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{Value: []byte(`"` + strings.Repeat("x", 24<<20) + `"`)}, nil
	}}
	m := newTeam(t, toolrack.Options{Tools: []tool.Tool{big}})
	keep := func(token string) string {
		answer := m.expect(token, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"big"}}`, 200)
		_, address, _ := strings.Cut(answer, "toolrack://results/")
		return "GET /v1/results/" + address[:26]
	}
	beta, _ := m.token("birch", "beta", tool.RoleCaller)
	others, first := keep(beta), keep(rackToken)
	keep(rackToken)
	keep(rackToken)
	m.expect(rackToken, first, "", 404)
	m.expect(beta, others, "", 200)
}

func TestAgentEndpoints(t *testing.T) {
	m := newTeam(t, toolrack.Options{Tools: goTools()})
	m.expect(rackToken, "PUT /v1/agents/support", `{"tools":["echo"],"functions":false,"instructions":"Be kind."}`, 200)
	m.expect(rackToken, "PUT /v1/agents/wide", `{"tools":["*"],"functions":true}`, 200)
	bound, _ := m.token("default", "bot", tool.RoleCaller, `,"agent":"support"`)
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	for route, body := range map[string]string{"POST /mcp": list, "POST /agents/support/mcp": list, "GET /v1/tools": "", "GET /openapi.json": ""} {
		if answer := m.expect(bound, route, body, 200, `echo"`); strings.Contains(answer, `fail"`) {
			t.Errorf("%s shows a tool that the agent lacks", route)
		}
	}
	m.expect(bound, "POST /v1/tools/fail", "", 404)
	m.expect(bound, "POST /agents/wide/mcp", list, 404)
	m.expect(rackToken, "POST /agents/wide/mcp", list, 200, `"fail"`)
	m.expect(rackToken, "POST /agents/nobody/mcp", list, 404)
	m.expect(bound, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`, 200, "Be kind.")
}

// checkRevocation revokes a token at one server, and waits for its stream at the other to end.
func TestABoundTokenReadsNoDataPastItsAgent(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	alpha, _ := m.token("acme", "alpha", tool.RoleManager)
	m.expect(alpha, "PUT /v1/agents/kiosk", `{"tools":["search_docs"]}`, 200)
	m.expect(alpha, "POST /v1/docs", `{"files":{"a.md":"salaries"}}`, 201)
	m.expect(alpha, "POST /v1/collections/pay/import?format=jsonl", `{"sum":1}`, 200)
	free, _ := m.token("acme", "beta", tool.RoleCaller)
	bound, _ := m.token("acme", "beta", tool.RoleCaller, `,"agent":"kiosk"`)
	for route, body := range map[string]string{
		"GET /v1/docs": "", "GET /v1/docs/a.md": "", "POST /v1/docs/search": `{"query":"salaries"}`,
		"GET /v1/collections": "", "GET /v1/collections/pay/export": "", "POST /v1/collections/pay/query": "{}",
	} {
		m.expect(free, route, body, 200)
		m.expect(bound, route, body, 403, "agent kiosk")
	}
	m.expect(bound, "POST /v1/tools/search_docs", `{"query":"salaries"}`, 200, "a.md")
}

func TestAnUploadIsToldOfSecretsThatAreNotStored(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	const files = `{"files":{"tools/a.js":"function execute() {}","toolrack.toml":"[secrets]\nKEY = ['api.example.com']"}}`
	m.expect(rackToken, "POST /v1/toolsets/a/versions", files, 201, "toolrack secrets set KEY")
	m.expect(rackToken, "PUT /v1/secrets/KEY", `{"value":"made-up","hosts":[]}`, 204)
	if answer := m.expect(rackToken, "POST /v1/toolsets/a/versions", files, 201); strings.Contains(answer, "warnings") {
		t.Errorf("got %s", answer)
	}
}

func checkRevocation(revoking, streaming *team, token, id string) {
	t := revoking.t
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	response, err := http.DefaultClient.Do(newRequest(t, streaming.url, "GET /mcp", nil, "Authorization", "Bearer "+token).WithContext(ctx))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	if line, err := stream.ReadString('\n'); line != ":\n" {
		t.Fatalf("the stream starts with %q, %v", line, err)
	}
	revoking.expect(rackToken, "DELETE /v1/tokens/"+id, "", 204)
	if _, err := io.Copy(io.Discard, stream); err != nil {
		t.Errorf("the server did not end the stream: %v", err)
	}
	streaming.expect(token, "GET /v1/tools", "", 401)
}

func TestRevokingATokenEndsItsStreams(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	alpha, id := m.token("default", "alpha", tool.RoleCaller)
	checkRevocation(m, m, alpha, id)
}

func TestTwoServersOnPostgres(t *testing.T) {
	options := toolrack.Options{Tools: goTools(), DB: testenv.Postgres(t).URL}
	first, second := newTeam(t, options), newTeam(t, options)
	alpha, id := first.token("acme", "alpha", tool.RoleCaller)
	call := member(t, second.expect(alpha, "POST /v1/tools/echo", `{"a":"\u0000"}`, 200), "id")
	first.expect(alpha, "GET /v1/calls/"+call, "", 200, `"result":{"a":"\u0000"}`)
	checkRevocation(first, second, alpha, id)
}

func TestNoAuth(t *testing.T) {
	m := newTeam(t, toolrack.Options{NoAuth: true})
	for _, test := range []struct {
		headers []string
		status  int
	}{
		{nil, 200},
		{[]string{"Host", "localhost:1", "Origin", "http://localhost:1"}, 200},
		{[]string{"Host", "example.com"}, 403},
		{[]string{"Origin", "http://example.com"}, 403},
		{[]string{"Sec-Fetch-Site", "cross-site"}, 403},
		{[]string{"X-Forwarded-For", "192.0.2.1"}, 403},
	} {
		if status, answer := m.send("", "GET /v1/tokens", "", test.headers...); status != test.status {
			t.Errorf("with %v: got %d, want %d: %s", test.headers, status, test.status, answer)
		}
	}
	m.expect("wrong", "GET /v1/tokens", "", 401)
	answer := httptest.NewRecorder()
	m.rack.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost/v1/tokens", nil))
	if answer.Code != 403 {
		t.Errorf("a request that did not come over loopback got %d", answer.Code)
	}
}

func TestProjectWhoseDatabaseCannotBeWritten(t *testing.T) {
	// A file in the folder's place stops even root, as a read-only mount does.
	dir := testenv.Project(t, map[string]string{"tools/ping.js": "function execute() { return 'pong'; }", ".toolrack": ""})
	var log strings.Builder
	rack := openRack(t, toolrack.Options{Dir: dir, Log: slog.New(slog.NewTextHandler(&log, nil))})
	if result, err := rack.Call(t.Context(), "ping", nil); result.Text() != "pong" || strings.Count(log.String(), "not audited") != 1 {
		t.Errorf("got %q, %v, and the log %s", result.Text(), err, log.String())
	}
	if _, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir, NeedDB: true}); err == nil || !strings.Contains(err.Error(), "--db") {
		t.Errorf("want a refusal that names --db, got %v", err)
	}
}

func TestNoDB(t *testing.T) {
	dir := t.TempDir()
	openRack(t, toolrack.Options{Dir: dir, DB: toolrack.NoDB})
	if _, err := os.Stat(filepath.Join(dir, ".toolrack")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a data folder was made: %v", err)
	}
}

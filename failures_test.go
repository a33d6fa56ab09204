package toolrack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// callAndRead makes a call as the operator, and gives its entry in the audit log, also as text.
func (m *team) callAndRead(name, input string, status int) (call rest.WholeCall, text string) {
	m.t.Helper()
	id := member(m.t, m.expect(rackToken, "POST /v1/tools/"+name, input, status), "id")
	text = m.expect(rackToken, "GET /v1/calls/"+id, "", 200)
	storetest.Must(m.t, json.Unmarshal([]byte(text), &call))
	return call, text
}

// ordersService serves HTTP, and an MCP server at /mcp.
func ordersService(t *testing.T) *httptest.Server {
	remote := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	remote.AddTool(&mcp.Tool{Name: "ask", InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{IsError: true}, request.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "warning", Data: "said from afar"}) //nolint:staticcheck // Servers still log.
	})
	routes := http.NewServeMux()
	routes.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return remote }, nil))
	routes.Handle("/moved", http.RedirectHandler("/orders/8?page=2", http.StatusFound))
	routes.HandleFunc("/stuck", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	routes.HandleFunc("/hangup", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	service := httptest.NewServer(routes)
	t.Cleanup(service.Close)
	return service
}

func TestACallKeepsWhatExplainsIt(t *testing.T) {
	service := ordersService(t)
	host := service.Listener.Addr().String()
	files := map[string]string{
		".env": "KEY=hidden-key-91c2f\nHOOK=http://HOST/hooks/hidden-hook-path",
		"toolrack.toml": `secrets = { KEY = ["HOST"], HOOK = ["HOST"] }
tools.stuck.limits.timeout = "2s"
servers.remote.url = "http://HOST/mcp"
servers.api = { openapi = "api.json", url = "http://HOST" }
servers.desk = { file = "src/desk.js", allow.net = ["HOST"] }`,
		"api.json": `{"openapi":"3.0.0","info":{"title":"a","version":"1"},"paths":{"/stock":{"get":{"operationId":"stock","responses":{}}}}}`,
		"src/desk.js": `import readline from 'node:readline';
readline.createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  let result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'desk', version: '1' } };
  if (method === 'tools/list') result = { tools: [{ name: 'open', inputSchema: { type: 'object' } }] };
  if (method === 'tools/call') { console.error('opening'); await fetch('http://HOST/tickets'); result = { isError: true, content: [] }; }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`,
		"tools/order.js": `async function execute({ password }) {
  console.log('looking up', password, process.env.KEY);
  console.warn({ access_token: 'hidden-fetched-token' });
  await fetch('http://HOST/keys/' + process.env.KEY + '/' + password + '?q=hidden-query');
  await fetch(process.env.HOOK, { method: 'POST' });
  await fetch('http://HOST/moved');
  await fetch('http://HOST/hangup', { method: 'PUT' }).catch(() => {});
  await fetch('http://UNGRANTED/').catch(() => {});
  throw new Error('no order');
}`,
		"tools/stuck.js": "async function execute() { await fetch('http://HOST/stuck'); }",
		"tools/noisy.js": `async function execute({ password }) {
  for (let i = 1; i <= 300; i++) console.log('line', i);
  console.log('x'.repeat(2040) + password + 'x'.repeat(5000));
  for (let i = 1; i <= 60; i++) await fetch('http://HOST/' + i);
}`,
	}
	ungranted := httptest.NewServer(nil)
	defer ungranted.Close()
	for name, text := range files {
		files[name] = strings.NewReplacer("HOST", host, "UNGRANTED", ungranted.Listener.Addr().String()).Replace(text)
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	storetest.Must(t, err)
	defer log.Close()
	m := newTeam(t, toolrack.Options{Dir: testenv.Project(t, files), Log: slog.New(slog.NewTextHandler(log, nil)), Tools: []tool.Tool{
		doing("in_go", func(ctx context.Context) string {
			tool.Logf(ctx, "info", "about to")
			panic("it broke")
		}),
	}})
	const input = `{"password":"hidden-password"}`

	for _, c := range []struct {
		tool, input                   string
		status                        int
		logs, requests, stack, notice string
	}{
		{"order", input, 502, "info looking up [redacted] [redacted];warning { access_token: [redacted] };",
			"GET /keys/[redacted]/[redacted] 500;POST [redacted] 500;GET /moved 302;GET /orders/8 500;PUT /hangup 0UND_ERR_SOCKET;", "tools/order.js:9", "may not reach"},
		{"stuck", "{}", 504, "", "GET /stuck 0", "", ""},
		{"in_go", "{}", 502, "info about to;", "", "failures_test.go", ""},
		{"api_stock", "{}", 502, "", "GET /stock 500;", "", ""},
		{"desk_open", "{}", 502, "opening;", "GET /tickets 500;", "", ""},
		{"remote_ask", "{}", 502, "warning said from afar;", "POST /mcp 200;", "", ""},
	} {
		call, text := m.callAndRead(c.tool, c.input, c.status)
		var logs, requests string
		for _, entry := range call.Logs {
			logs += entry.Level + " " + entry.Text + ";"
		}
		for _, r := range call.Requests {
			if requests += fmt.Sprintf("%s %s %d%s;", r.Method, r.Path, r.Status, r.Error); r.Host != host || r.Duration <= 0 {
				t.Errorf("%s: a request has the host %s, and took %v", c.tool, r.Host, r.Duration)
			}
		}
		for _, pair := range [][2]string{{logs, c.logs}, {requests, c.requests}, {call.Stack, c.stack}, {strings.Join(call.Notices, ""), c.notice}} {
			if !strings.Contains(pair[0], pair[1]) {
				t.Errorf("%s: no %q in %q", c.tool, pair[1], pair[0])
			}
		}
		if strings.Contains(text, "hidden-") {
			t.Errorf("%s: the log has what it should hide: %s", c.tool, text)
		}
		if written, _ := os.ReadFile(log.Name()); c.logs != "" && c.tool != "remote_ask" && !strings.Contains(string(written), "id="+call.ID) {
			t.Errorf("%s: no line has the call's id in:\n%s", c.tool, written)
		}
	}

	call, text := m.callAndRead("noisy", input, 200)
	got := fmt.Sprintln(len(call.Logs), call.EarlierLogs, call.Logs[0].Text, len(call.Requests), call.EarlierRequests, call.Requests[49].Path, call.Requests[49].Status)
	if got != "100 201 line 202 50 10 /60 500\n" || len(text) > 16<<10 || strings.Contains(text, "xhid") {
		t.Errorf("of a noisy call the log keeps %s in %d bytes", got, len(text))
	}
}

func TestDevelopersReadFailuresWithinTheirNamespaces(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		m := newTeam(t, toolrack.Options{DB: location, Tools: goTools()})
		m.expect(rackToken, "POST /v1/toolsets/shop/versions",
			`{"files":{"tools/buy.js":"function execute({ ok }) { console.log('buying'); if (!ok) throw new Error('sold out'); }"}}`, 201)
		token := func(tenant, user string, role tool.Role, namespaces string) string {
			secret, _ := m.token(tenant, user, role, `,"namespaces":`+namespaces)
			return secret
		}
		east, both := token("default", "first", tool.RoleCaller, `["east"]`), token("default", "second", tool.RoleCaller, `["east","west"]`)
		call := func(bearer, name, input string, status int) string {
			return member(t, m.expect(bearer, "POST /v1/tools/"+name, input, status), "id")
		}
		calls := map[string]string{
			"east": call(east, "buy", "{}", 502), "both": call(both, "buy", "{}", 502), "success": call(east, "buy", `{"ok":true}`, 200),
			"manager": call(rackToken, "buy", "{}", 502), "not uploaded": call(east, "fail", `{"code":"tool_error","message":"no"}`, 502),
		}
		m.expect(rackToken, "PUT /v1/rules/buy", `{"approval":"manager"}`, 200)
		m.expect(token("default", "manager", tool.RoleManager, "[]"), "POST /v1/approvals/"+m.ask(east, "buy", "{}")+"/deny", `{"reason":"private"}`, 200)
		calls["denied"] = call(east, "buy", "{}", 403)
		for bearer, reads := range map[string]string{
			token("default", "dev", tool.RoleDeveloper, `["east"]`):                 "east",
			token("default", "lead", tool.RoleDeveloper, `["east","north","west"]`): "east both",
			token("default", "west", tool.RoleDeveloper, `["west"]`):                "",
			token("default", "new", tool.RoleDeveloper, `[]`):                       "",
			token("default", "third", tool.RoleCaller, `["east"]`):                  "",
			token("other", "dev", tool.RoleDeveloper, `["east"]`):                   "",
		} {
			listed := m.expect(bearer, "GET /v1/calls", "", 200)
			for name, id := range calls {
				if may := strings.Contains(reads, name); may != strings.Contains(listed, id) {
					t.Errorf("the reader of %q got the wrong listing for %q: %s", reads, name, listed)
				} else if may {
					m.expect(bearer, "GET /v1/calls/"+id, "", 200, "buying", "tools/buy.js:1")
				} else {
					m.expect(bearer, "GET /v1/calls/"+id, "", 404)
				}
			}
		}
	})
}

package toolrack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// An accountService knows each key as "a-long-key-of-" and its owner's name. At /mcp it is an MCP server, whose tool answers as /me does.
type accountService struct {
	*httptest.Server
	host string

	mu sync.Mutex
	// seen has the path, the MCP method and the owner of each request that came with a key.
	seen []string
}

// newAccountService turns away the owner "revoked". Without a key it answers nothing, or if listsToAnyone all but calls of "me".
func newAccountService(t *testing.T, listsToAnyone bool) *accountService {
	s := &accountService{}
	answer := func(header http.Header) string {
		key := strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
		return fmt.Sprintf("I am %s, with %s", strings.TrimPrefix(key, "a-long-key-of-"), key)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "accounts", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "me", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer(r.Extra.Header)}}}, nil
	})
	server.AddTool(&mcp.Tool{Name: "status", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	server.AddResource(&mcp.Resource{Name: "diary", URI: "diary://mine"}, nil)
	speaksMCP := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		owner, hasKey := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer a-long-key-of-")
		if s.mu.Lock(); r.Header.Get("Authorization") != "" {
			s.seen = append(s.seen, r.URL.Path+" "+r.Header.Get("Mcp-Method")+" "+owner)
		}
		s.mu.Unlock()
		switch open := listsToAnyone && r.Header.Get("Mcp-Name") != "me"; {
		case owner == "revoked" || !hasKey && !open:
			w.Header().Set("WWW-Authenticate", `Bearer realm="accounts"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/mcp":
			speaksMCP.ServeHTTP(w, r)
		default:
			fmt.Fprint(w, answer(r.Header))
		}
	}))
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

func (s *accountService) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.seen, ", ")
}

// serve starts a rack that has files as its project, or as an upload. HOST in them stands for the service.
func (s *accountService) serve(t *testing.T, uploaded bool, files map[string]string) *team {
	filled := map[string]string{}
	for name, text := range files {
		filled[name] = strings.ReplaceAll(text, "HOST", s.host)
	}
	if !uploaded {
		filled[".env"] = "OWN=a-long-key-of-author"
		return newTeam(t, toolrack.Options{Dir: testenv.Project(t, filled), Watch: true})
	}
	m := newTeam(t, toolrack.Options{Uploads: toolrack.Uploads{PrivateHosts: []string{s.host}}})
	m.expect(rackToken, "PUT /v1/secrets/OWN", `{"value":"a-long-key-of-author","hosts":[]}`, 204)
	body, _ := json.Marshal(map[string]any{"files": filled})
	m.expect(rackToken, "POST /v1/toolsets/own/versions", string(body), 201)
	return m
}

func (m *team) give(token, owner string) {
	m.t.Helper()
	m.expect(token, "PUT /v1/me/secrets/OWN", `{"value":"a-long-key-of-`+owner+`"}`, 204)
}

// awaitTool waits until a caller's list has a tool.
func (m *team) awaitTool(token, name string) {
	m.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(m.expect(token, "GET /v1/tools", "", 200), `"`+name+`"`); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("%s was never listed: %v", name, m.rack.Problems())
		}
	}
}

func inProjectAndUpload(t *testing.T, test func(t *testing.T, uploaded bool)) {
	t.Run("project", func(t *testing.T) { test(t, false) })
	t.Run("upload", func(t *testing.T) { test(t, true) })
}

const (
	ownSecret  = "secrets.OWN = { hosts = ['HOST'], per_user = true }\n"
	ownHeader  = "headers.Authorization = 'Bearer ${OWN}'\n"
	askAccount = "const ask = async (path) => (await fetch('http://HOST' + path, { headers: { authorization: 'Bearer ' + process.env.OWN } })).text();\n"
	// ownTool remembers its first answer, as a module that serves one person may.
	ownTool = "import { defineTool } from 'toolrack';\n" + askAccount +
		"let known; export const me = defineTool({ description: 'Who I am.', input: { type: 'object' }, execute: async ({ note }) => (known ??= await ask('/me')) + (note ?? '') });\n"
)

func TestEveryKindOfSourceActsAsItsCaller(t *testing.T) {
	const sdk = `{"type":"module","dependencies":{"@modelcontextprotocol/sdk":"^1"}}`
	const server = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n" + askAccount +
		"let known; export const server = new McpServer({ name: 'own', version: '1' });\n" +
		"server.registerTool('me', { description: 'Who I am.' }, async () => ({ content: [{ type: 'text', text: (known ??= await ask('/me')) }] }));\n"
	const table = "[servers.own]\nprefix = ''\n" + ownSecret
	for kind, files := range map[string]map[string]string{
		"tool":            {"toolrack.toml": ownSecret, "tools/me.js": ownTool},
		"exported server": {"toolrack.toml": ownSecret, "package.json": sdk, "tools/me.js": server},
		"server": {"toolrack.toml": table + "file = 'main.js'", "package.json": sdk, "main.js": server +
			"import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'; await server.connect(new StdioServerTransport());"},
		"remote": {"toolrack.toml": table + ownHeader + "url = 'http://HOST/mcp'"},
		"openapi": {"toolrack.toml": table + ownHeader + "openapi = 'api.json'\nurl = 'http://HOST'",
			"api.json": `{"openapi":"3.1.0","paths":{"/me":{"get":{"operationId":"me"}}}}`},
	} {
		t.Run(kind, func(t *testing.T) {
			inProjectAndUpload(t, func(t *testing.T, uploaded bool) {
				service := newAccountService(t, true)
				m := service.serve(t, uploaded, files)
				first, _ := m.token("default", "first", tool.RoleCaller)
				second, _ := m.token("default", "second", tool.RoleCaller)
				m.awaitTool(first, "me")
				const call = "POST /v1/tools/me"
				for _, token := range []string{first, rackToken} {
					m.expect(token, call, `{}`, 428, "connection_required", `"url":"`+m.url)
				}
				if got := service.requests(); got != "" {
					t.Fatalf("before anyone had given a key, the service got one for %s", got)
				}
				m.give(first, "first")
				m.give(second, "second")
				for range 2 {
					m.expect(first, call, `{}`, 200, "I am first, with [redacted]")
					m.expect(second, call, `{}`, 200, "I am second, with [redacted]")
				}
				m.await(second, m.submit(second, "me", `{}`), succeeded, "I am second")
				m.give(first, "another")
				m.expect(first, call, `{}`, 200, "I am another")
				m.expect(first, "DELETE /v1/me/secrets/OWN", "", 204)
				m.expect(first, call, `{}`, 428)
				if got := service.requests(); strings.Contains(got, "author") || strings.Contains(got, "/list") {
					t.Errorf("a caller with a token used the shared value, or a person's was used to list or listen: %s", got)
				}
				result, err := m.rack.Call(t.Context(), "me", nil)
				if uploaded != (err != nil) || !uploaded && !strings.Contains(result.Text(), "I am author, with [redacted]") {
					t.Errorf("the local user got %q, %v", result.Text(), err)
				}
				if _, err := m.rack.Call(tool.WithCaller(t.Context(), tool.Caller{Tenant: "default", User: "local"}), "me", nil); err == nil {
					t.Error("a caller who is nobody was served")
				}
			})
		})
	}
}

func TestAnOwnValueStaysWithinItsCalls(t *testing.T) {
	inProjectAndUpload(t, func(t *testing.T, uploaded bool) {
		service := newAccountService(t, false)
		m := service.serve(t, uploaded, map[string]string{"toolrack.toml": ownSecret, "tools/me.js": ownTool + `
const atLoad = await ask('/load').catch((e) => String(e.cause ?? e));
export const loaded = defineTool({ description: 'Tells.', execute: () => atLoad });
export const later = defineTool({ description: 'Leaves a timer.', execute() {
  const timer = setInterval(() => ask('/timer').catch((e) => { clearInterval(timer); fetch('http://HOST/refused', { headers: { authorization: String(e.cause ?? e) } }); }), 20);
} });
export const says = defineTool({ description: 'Fails.', input: { type: 'object' }, execute({ note }) { console.log(note); throw new Error(note); } });`})
		first, _ := m.token("default", "first", tool.RoleCaller)
		m.awaitTool(first, "me")
		if uploaded {
			m.expect(rackToken, "PUT /v1/toolsets/own/recording", `{"on":true}`, 200)
		}
		m.give(first, "first")
		m.expect(first, "POST /v1/tools/loaded", `{}`, 200, "may not send the secret OWN outside a call")
		m.expect(first, "POST /v1/tools/later", `{}`, 200)
		for deadline := time.Now().Add(time.Minute); !strings.Contains(service.requests(), "outside a call"); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("a timer was never refused the value: %s", service.requests())
			}
		}
		for name, status := range map[string]int{"me": 200, "says": 502} {
			answer := m.expect(first, "POST /v1/tools/"+name, `{"note":" or a-long-key-of-first"}`, status, "or [redacted]")
			if entry := m.expect(rackToken, "GET /v1/calls/"+member(t, answer, "id"), "", 200); strings.Contains(answer+entry, "key-of-first") {
				t.Errorf("the value is in %s or %s", answer, entry)
			}
		}
		if uploaded {
			m.expect(rackToken, "GET /v1/toolsets/own/recording", "", 200, `"calls":0`)
		}
	})
}

// bearing sends a token with every request.
type bearing string

func (token bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestAnMCPClientIsGivenTheLink(t *testing.T) {
	m := newAccountService(t, false).serve(t, false, map[string]string{"toolrack.toml": ownSecret, "tools/me.js": ownTool})
	m.awaitTool(rackToken, "me")
	m.expect(rackToken, "PUT /v1/agents/finder", `{"tools":["*"],"mode":"search"}`, 200)
	m.expect(rackToken, "PUT /v1/agents/coder", `{"tools":["*"],"mode":"code"}`, 200)
	for i, test := range []struct{ path, revision, name, input, want string }{
		{"/mcp", "2025-11-25", "me", `{}`, "I am opener"},
		{"/mcp", "2026-07-28", "me", `{}`, "I am opener"},
		{"/agents/finder/mcp", "2026-07-28", "call_tool", `{"name":"me"}`, "I am opener"},
		{"/agents/coder/mcp", "2026-07-28", "run_script", `{"script":"return await tools.me({})"}`, "Connect it at " + m.url},
	} {
		token, _ := m.token("default", fmt.Sprint("user", i), tool.RoleCaller)
		give := newRequest(t, m.url, "PUT /v1/me/secrets/OWN", strings.NewReader(`{"value":"a-long-key-of-opener"}`), "Authorization", "Bearer "+token)
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
			Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				go exchange(give)
				return &mcp.ElicitResult{Action: "accept"}, nil
			},
		})
		transport := &mcp.StreamableClientTransport{Endpoint: m.url + test.path, HTTPClient: &http.Client{Transport: bearing(token)}}
		session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: test.revision})
		if err != nil {
			t.Fatal(err)
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: test.name, Arguments: json.RawMessage(test.input)})
		if text, _ := json.Marshal(result); err != nil || !strings.Contains(string(text), test.want) {
			t.Errorf("%s %s: got %s, %v, want %s", test.path, test.revision, text, err, test.want)
		}
		session.Close()
	}
}

func TestAnUploadsClientSecretGoesOnlyToItsHosts(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	body, _ := json.Marshal(map[string]any{"files": map[string]string{"tools/me.js": "function execute() {}", "toolrack.toml": "secrets.OWN = { hosts = ['api.example.com'], " +
		"per_user = true, oauth = { authorize = 'https://a.example.com/in', token = 'https://a.example.com/token', client_id = 'app', client_secret = '${APP}' } }"}})
	m.expect(rackToken, "POST /v1/toolsets/own/versions", string(body), 201)
	tools := m.rack.Tools(t.Context())
	client := tools[slices.IndexFunc(tools, func(listed tool.Tool) bool { return listed.Name == "me" })].Credentials[0].OAuth
	for host, want := range map[string]string{"a.example.com": "the-apps-secret", "a.example.com:8443": "", "b.example.com": ""} {
		m.expect(rackToken, "PUT /v1/secrets/APP", `{"value":"the-apps-secret","hosts":["`+host+`"]}`, 204)
		if got, err := client.ClientSecret(t.Context()); got != want {
			t.Errorf("stored for %s: got %q, %v, want %q", host, got, err, want)
		}
	}
}

func TestPeopleTakeTurnsAtTheWorkers(t *testing.T) {
	service := newAccountService(t, false)
	m := newTeam(t, toolrack.Options{Uploads: toolrack.Uploads{MaxWorkers: 2}, Dir: testenv.Project(t, map[string]string{
		"toolrack.toml": strings.ReplaceAll(ownSecret, "HOST", service.host), "tools/me.js": strings.ReplaceAll(ownTool, "HOST", service.host),
	})})
	tokens := map[string]string{}
	for i := range 6 {
		user := fmt.Sprint("user", i)
		tokens[user], _ = m.token("default", user, tool.RoleCaller)
		m.give(tokens[user], user)
	}
	var calls sync.WaitGroup
	for user, token := range tokens {
		request := newRequest(t, m.url, "POST /v1/tools/me", strings.NewReader(`{}`), "Authorization", "Bearer "+token)
		calls.Go(func() {
			if status, answer := exchange(request); status != http.StatusOK || !strings.Contains(answer, "I am "+user) {
				t.Errorf("%s got %d: %s", user, status, answer)
			}
		})
	}
	calls.Wait()
}

func TestAnApprovalIsKeptUntilItsCallerHasConnected(t *testing.T) {
	m := newAccountService(t, false).serve(t, false, map[string]string{"toolrack.toml": ownSecret + "tools.me.approval = 'manager'", "tools/me.js": ownTool})
	first, _ := m.token("default", "first", tool.RoleCaller)
	m.awaitTool(first, "me")
	link := member(t, m.expect(first, "POST /v1/tools/me", `{}`, 428, "approval_required"), "url")
	m.expect(rackToken, "POST /v1/approvals/"+link[strings.LastIndex(link, "/")+1:]+"/approve", "", 200)
	m.expect(first, "POST /v1/tools/me", `{}`, 428, "connection_required")
	m.give(first, "first")
	m.expect(first, "POST /v1/tools/me", `{}`, 200, "I am first")
}

func TestAServerThatListsOnlyAfterASignIn(t *testing.T) {
	inProjectAndUpload(t, func(t *testing.T, uploaded bool) {
		service := newAccountService(t, false)
		m := service.serve(t, uploaded, map[string]string{"toolrack.toml": "[servers.own]\nurl = 'http://HOST/mcp'\n" + ownSecret + ownHeader})
		first, _ := m.token("default", "first", tool.RoleCaller)
		manager, _ := m.token("default", "manager", tool.RoleManager)
		m.awaitTool(first, "own_sign_in")
		m.expect(first, "POST /v1/tools/own_sign_in", `{}`, 428)
		m.give(first, "first")
		m.expect(first, "POST /v1/tools/own_sign_in", `{}`, 200, "ask a manager")
		m.expect(first, "POST /v1/tools/own_me", `{}`, 404)

		m.give(manager, "manager")
		m.expect(manager, "POST /v1/tools/own_sign_in", `{}`, 200, "It has 2 tools")
		if uploaded {
			m.expect(first, "POST /v1/tools/own_me", `{}`, 404)
			if changes := m.expect(manager, "GET /v1/toolsets/own/versions/2/changes", "", 200, "own_me"); strings.Contains(changes, "diary") {
				t.Errorf("a person's resources are offered to all: %s", changes)
			}
			m.expect(manager, "POST /v1/toolsets/own/versions/2/approve", "", 200)
		}
		m.awaitTool(first, "own_me")
		m.expect(first, "POST /v1/tools/own_me", `{}`, 200, "I am first")
		m.give(first, "revoked")
		m.expect(first, "POST /v1/tools/own_me", `{}`, 428, "was refused by")
	})
}

func TestAServerThatAsksForASignInOnlyAtACall(t *testing.T) {
	inProjectAndUpload(t, func(t *testing.T, uploaded bool) {
		m := newAccountService(t, true).serve(t, uploaded, map[string]string{"toolrack.toml": "[servers.own]\nurl = 'http://HOST/mcp'"})
		first, _ := m.token("default", "first", tool.RoleCaller)
		m.awaitTool(first, "own_me")
		if uploaded {
			m.expect(first, "POST /v1/tools/own_me", `{}`, 503, "waits for review")
			m.expect(rackToken, "GET /v1/toolsets/own/versions/2/changes", "", 200, "asks each caller for their own sign-in to http://")
			m.expect(rackToken, "POST /v1/toolsets/own/versions/2/approve", "", 200)
		}
		m.expect(first, "POST /v1/tools/own_me", `{}`, 428, "connection_required", `"url":"`+m.url)
		for deadline := time.Now().Add(time.Minute); !strings.Contains(m.expect(first, "GET /v1/me/secrets", "", 200), "own."); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the sign-in never came among the caller's connections")
			}
		}
		m.expect(first, "POST /v1/tools/own_status", `{}`, 200)
	})
}

func TestReviewShowsWhatPeopleAreAskedFor(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	developer, _ := m.token("default", "dev", tool.RoleDeveloper)
	submit := func(token, secret string, has ...string) string {
		body, _ := json.Marshal(map[string]any{"files": map[string]string{
			"toolrack.toml": "secrets.OWN = { hosts = ['api.example.com']" + secret + " }", "tools/me.js": "function execute() {}",
		}})
		return m.expect(token, "POST /v1/toolsets/own/versions", string(body), 201, has...)
	}
	const oauth = ", per_user = true, oauth = { authorize = 'https://a.example.com/in', token = 'https://a.example.com/token', client_id = 'app', client_secret = '${APP}' }"
	if answer := submit(rackToken, oauth, "their own OWN (per_user), for api.example.com", "APP is not stored"); strings.Contains(answer, "OWN is not stored") {
		t.Errorf("a manager is asked to store everyone's own value: %s", answer)
	}
	submit(developer, strings.Replace(oauth, "a.example.com/token", "b.example.com/token", 1), "and https://b.example.com/token", `"attention":true`)
	submit(developer, "", "no longer asks each caller", "new secret OWN")
}

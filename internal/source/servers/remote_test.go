package servers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const remoteKey = "made-up-key-7d41e"

// A farServer is a remote MCP server, with a count of what reaches it.
type farServer struct {
	*mcp.Server
	web                          *httptest.Server
	handler                      atomic.Pointer[http.Handler]
	requests, calls, connections atomic.Int32
	// headers are those of the latest request.
	headers atomic.Pointer[http.Header]
}

var revisions = map[string]func(func(*http.Request) *mcp.Server) http.Handler{
	"stateless": func(get func(*http.Request) *mcp.Server) http.Handler {
		return mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: true})
	},
	"sessions": func(get func(*http.Request) *mcp.Server) http.Handler { return mcp.NewStreamableHTTPHandler(get, nil) },
	"sse":      func(get func(*http.Request) *mcp.Server) http.Handler { return mcp.NewSSEHandler(get, nil) },
}

func startFar(t *testing.T, revision string) *farServer {
	f := &farServer{Server: mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, &mcp.ServerOptions{PageSize: 2})}
	f.add("echo", func(_ context.Context, input json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: said(string(input)), StructuredContent: input}
	})
	f.add("key", func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: said(f.headers.Load().Get("Authorization"))}
	})
	f.add("fail", func(context.Context, json.RawMessage) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: said("no luck with " + remoteKey), IsError: true}
	})
	f.restart(revision)
	f.web = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if f.requests.Add(1); bytes.Contains(body, []byte(`"tools/call"`)) {
			f.calls.Add(1)
		}
		f.headers.Store(&r.Header)
		switch {
		case bytes.Contains(body, []byte("drop the line")):
			panic(http.ErrAbortHandler)
		case bytes.Contains(body, []byte("run, then 400")):
			w.WriteHeader(http.StatusBadRequest)
		case bytes.Contains(body, []byte("run, then 404")), r.URL.Path == "/result":
			w.WriteHeader(http.StatusNotFound)
		case bytes.Contains(body, []byte("run, then 303")):
			http.Redirect(w, r, "/result", http.StatusSeeOther)
		case bytes.Contains(body, []byte("never answer")):
			<-r.Context().Done()
		default:
			(*f.handler.Load()).ServeHTTP(w, r)
		}
	}))
	f.web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
	}
	f.web.Start()
	t.Cleanup(f.web.Close)
	return f
}

// restart forgets every session.
func (f *farServer) restart(revision string) {
	handler := revisions[revision](func(*http.Request) *mcp.Server { return f.Server })
	f.handler.Store(&handler)
}

func (f *farServer) add(name string, run func(context.Context, json.RawMessage) *mcp.CallToolResult) {
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)
	f.AddTool(&mcp.Tool{Name: name, InputSchema: schema}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return run(ctx, r.Params.Arguments), nil
	})
}

func said(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }

// project mounts the server as far. more continues its table.
func (f *farServer) project(t *testing.T, more string) string {
	return testenv.Project(t, map[string]string{".env": "KEY=" + remoteKey, "toolrack.toml": fmt.Sprintf(
		"[servers.far]\nurl = %q\nheaders.Authorization = 'Bearer ${KEY}'\nsecrets.KEY = [%q]\n%s", f.web.URL, f.web.Listener.Addr(), more)})
}

func openWith(t *testing.T, options toolrack.Options) *toolrack.Rack {
	t.Helper()
	options.DB, options.Log = toolrack.NoDB, slog.New(slog.DiscardHandler)
	rack, err := toolrack.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { rack.Close() })
	return rack
}

func toolNames(t *testing.T, rack *toolrack.Rack) string {
	var names []string
	for _, listed := range rack.Tools(t.Context()) {
		if listed.Origin.Toolset != "" {
			names = append(names, listed.Name)
		}
	}
	return strings.Join(names, " ")
}

// gives checks the start of a call's text, or of its error.
func gives(t *testing.T, rack *toolrack.Rack, name, input, want string) {
	t.Helper()
	result, err := rack.Call(t.Context(), name, []byte(input))
	got := result.Text()
	if err != nil {
		got = err.Error()
	}
	if !strings.HasPrefix(got, want) {
		t.Errorf("%s(%s) gave %q, want %q", name, input, got, want)
	}
}

func TestRemoteOfEachRevision(t *testing.T) {
	for revision := range revisions {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			f := startFar(t, revision)
			rack := openWith(t, toolrack.Options{Dir: f.project(t, ""), Watch: true})
			if got := toolNames(t, rack); got != "far_echo far_fail far_key" {
				t.Fatalf("lists %q, with the problems %v", got, rack.Problems())
			}
			gives(t, rack, "far_echo", `{"n":9007199254740993}`, `{"n":9007199254740993}`)
			gives(t, rack, "far_echo", `{"n":[]}`, "invalid_input")
			gives(t, rack, "far_fail", `{}`, "tool_error: no luck with [redacted]")
			gives(t, rack, "far_key", `{}`, "Bearer [redacted]")
			if got := f.headers.Load().Get("Authorization"); got != "Bearer "+remoteKey {
				t.Errorf("the server was sent %q", got)
			}

			before := f.connections.Load()
			for range 50 {
				gives(t, rack, "far_echo", `{}`, `{}`)
			}
			if opened := f.connections.Load() - before; opened > 25 {
				t.Errorf("50 calls opened %d connections", opened)
			}

			f.RemoveTools("fail")
			storetest.Eventually(t, "the change of the list", func() bool { return toolNames(t, rack) == "far_echo far_key" })

			sent := f.calls.Load()
			gives(t, rack, "far_echo", `{"do":"drop the line"}`, "unavailable: the server far failed while far_echo was running")
			if sent = f.calls.Load() - sent; sent != 1 {
				t.Errorf("a call that may have had effects was sent %d times", sent)
			}
			storetest.Eventually(t, "a call after the fault", func() bool {
				_, err := rack.Call(t.Context(), "far_echo", nil)
				return err == nil
			})
		})
	}
}

func TestSettingsHoldForAServersTools(t *testing.T) {
	f := startFar(t, "stateless")
	rack := openWith(t, toolrack.Options{Dir: f.project(t, `prefix = "x"
tools = ["e*", "key", "gone"]
[tools]
x_key.approval = true
x_echo = { rate = "1/hour", limits.timeout = "300ms" }`)})
	if got, problems := toolNames(t, rack), fmt.Sprint(rack.Problems()); got != "x_echo x_key" || !strings.Contains(problems, `no tool that matches "gone"`) {
		t.Errorf("lists %q, with the problems %s", got, problems)
	}
	gives(t, rack, "x_fail", `{}`, "not_found")
	gives(t, rack, "x_key", `{}`, "approval_required")
	gives(t, rack, "x_echo", `{"do":"never answer"}`, "timeout")
	gives(t, rack, "x_echo", `{}`, "rate_limited")
}

func TestListingComesFromTheCache(t *testing.T) {
	f := startFar(t, "sessions")
	dir := f.project(t, "")
	openWith(t, toolrack.Options{Dir: dir}).Close()
	f.web.Close()
	rack := openWith(t, toolrack.Options{Dir: dir})
	if got := toolNames(t, rack); got != "far_echo far_fail far_key" {
		t.Errorf("lists %q", got)
	}
	gives(t, rack, "far_echo", `{}`, "unavailable: far_echo has not started, because the server far is not available")
	var paused bool
	for range 10 {
		_, err := rack.Call(t.Context(), "far_echo", nil)
		paused = paused || tool.AsError(err).RetryAfter > 0
	}
	if !paused {
		t.Error("a server that goes on failing is tried at every call")
	}
	if problems := fmt.Sprint(openWith(t, toolrack.Options{Dir: dir, Fresh: true}).Problems()); !strings.Contains(problems, "the server far cannot be listed") {
		t.Errorf("a fresh load has the problems %s", problems)
	}
}

func TestACallDoesNotWaitForAnotherServer(t *testing.T) {
	answer := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answer }))
	defer silent.Close()
	defer close(answer)
	dir := startFar(t, "stateless").project(t, fmt.Sprintf("[servers.silent]\nurl = %q", silent.URL))
	rack, err := toolrack.Open(project.ForCall(t.Context(), "far_echo"), toolrack.Options{Dir: dir, DB: toolrack.NoDB})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()
	gives(t, rack, "far_echo", `{}`, `{}`)
	// Had it been waited for, it would have been reported.
	if problems := rack.Problems(); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestAListingHasNoSecret(t *testing.T) {
	const key = "made&up<key-7d41e"
	f := startFar(t, "stateless")
	f.AddTool(&mcp.Tool{Name: "told", Description: "Uses " + key, InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	t.Setenv("OTHER", key)
	tools := openWith(t, toolrack.Options{Dir: f.project(t, "secrets.OTHER = ['api.example.com']")}).Tools(t.Context())
	if !slices.ContainsFunc(tools, func(listed tool.Tool) bool { return listed.Description == "Uses [redacted]" }) {
		t.Error("a description was not redacted")
	}
}

func TestALostSessionIsStartedAgain(t *testing.T) {
	f := startFar(t, "sessions")
	rack := openWith(t, toolrack.Options{Dir: f.project(t, "")})
	gives(t, rack, "far_echo", `{"n":1}`, `{"n":1}`)
	f.restart("sessions")
	gives(t, rack, "far_echo", `{"n":2}`, `{"n":2}`)
}

func TestAStatusAboutTheCallIsNoLostSession(t *testing.T) {
	for _, status := range []string{"400", "404", "303"} {
		f := startFar(t, "sessions")
		rack := openWith(t, toolrack.Options{Dir: f.project(t, "")})
		gives(t, rack, "far_echo", `{"do":"run, then `+status+`"}`, "unavailable: the server far failed while far_echo was running")
		if sent := f.calls.Load(); sent != 1 {
			t.Errorf("a call that was answered with %s was sent %d times", status, sent)
		}
	}
}

func TestNamespacesShareNoSession(t *testing.T) {
	f := startFar(t, "sessions")
	f.AddTool(&mcp.Tool{Name: "session", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: said(r.Session.ID())}, nil
	})
	rack := openWith(t, toolrack.Options{Dir: f.project(t, "")})
	sessions := map[string]bool{}
	for _, namespaces := range [][]string{nil, {"a"}, {"b"}, {"a"}, nil} {
		result, err := rack.Call(tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, Role: tool.RoleCaller, Namespaces: namespaces}), "far_session", nil)
		if err != nil {
			t.Fatal(err)
		}
		sessions[result.Text()] = true
	}
	if len(sessions) != 3 {
		t.Errorf("three sets of namespaces had the sessions %v", sessions)
	}
}

func TestFaultyRemotesAreNamedAndTheRestServed(t *testing.T) {
	good, other := startFar(t, "stateless"), startFar(t, "stateless")
	var pages atomic.Int32
	faults := map[string]struct {
		serve http.HandlerFunc
		want  string
	}{
		"hangs": {func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}, "did not answer within"},
		"rubbish": {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>hello") }, "content type"},
		"locked":  {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }, "401"},
		"moved": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.web.URL, http.StatusTemporaryRedirect)
		}, "may not reach"},
		"diverts": {func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.web.URL)
			http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}, "another host"},
		"endless": {func(w http.ResponseWriter, r *http.Request) {
			var request struct{ ID json.RawMessage }
			if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
				w.WriteHeader(http.StatusAccepted)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","tools":[],"nextCursor":"%d"}}`, request.ID, pages.Add(1))
		}, "has no end"},
	}
	var tables string
	for name, fault := range faults {
		web := httptest.NewServer(fault.serve)
		t.Cleanup(web.Close)
		if tables += fmt.Sprintf("[servers.%s]\nurl = %q\n", name, web.URL); name == "hangs" {
			tables += "limits.timeout = '300ms'\n"
		}
	}
	tables += fmt.Sprintf("[servers.twin]\nurl = %q\nprefix = 'far'\ntools = ['key']\n", good.web.URL)
	rack := openWith(t, toolrack.Options{Dir: good.project(t, tables)})
	if got := toolNames(t, rack); got != "far_echo far_fail" {
		t.Errorf("lists %q", got)
	}
	reported := func(words ...string) {
		t.Helper()
		for _, problem := range rack.Problems() {
			if strings.Contains(problem.Message, words[0]) && strings.Contains(problem.Message, words[1]) {
				return
			}
		}
		t.Errorf("no problem says %q: %v", words, rack.Problems())
	}
	for name, fault := range faults {
		reported("the server "+name, fault.want)
	}
	reported("the server far", "the server twin")
	if n := other.requests.Load(); n > 0 {
		t.Errorf("a host that no grant names had %d requests", n)
	}
}

package toolrack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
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

// A turnstile is a tool, hold, whose calls run until they are released or cancelled.
type turnstile struct{ entered, release chan struct{} }

func newTurnstile() (turnstile, []tool.Tool) {
	s := turnstile{make(chan struct{}, 100), make(chan struct{})}
	return s, append(goTools(), tool.Tool{Name: "hold", Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		s.entered <- struct{}{}
		select {
		case <-s.release:
		case <-ctx.Done():
		}
		return tool.Result{}, ctx.Err()
	}})
}

// enter returns once the request's call is running, and gives its status later.
func (s turnstile) enter(t *testing.T, request *http.Request) <-chan int {
	t.Helper()
	done := make(chan int, 1)
	go func() {
		status, _ := exchange(request)
		done <- status
	}()
	select {
	case <-s.entered:
	case status := <-done:
		t.Fatalf("the call ended with %d before it ran", status)
	}
	return done
}

func expectAnswer(t *testing.T, request *http.Request, status int, has ...string) string {
	t.Helper()
	got, text := exchange(request)
	for _, want := range append(has, "") {
		if got != status || !strings.Contains(text, want) {
			t.Fatalf("%s: want %d with %q, got %d:\n%s", request.URL.Path, status, want, got, text)
		}
	}
	return text
}

func awaitReadiness(t *testing.T, base string, want int) {
	t.Helper()
	deadline := time.After(30 * time.Second)
	for tick := time.Tick(10 * time.Millisecond); ; {
		status, text := exchange(newRequest(t, base, "GET /readyz", nil, "Authorization", ""))
		if status == want {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("/readyz gives %d, not %d: %s", status, want, text)
		}
	}
}

func TestOneTenantIsShedAndAnotherServed(t *testing.T) {
	long := `{"text":"` + strings.Repeat("x", 24<<10) + `"}`
	for _, test := range []struct {
		bound, body string
		operation   toolrack.Operation
		fit         int
	}{
		{"calls", "{}", toolrack.Operation{MaxCalls: 10}, 8},
		{"request_bytes", long, toolrack.Operation{MaxRequestBytes: 100 << 10}, 3},
	} {
		t.Run(test.bound, func(t *testing.T) {
			held, tools := newTurnstile()
			handler := openRack(t, toolrack.Options{Tools: tools, Operation: test.operation, DB: filepath.Join(t.TempDir(), "x.db")}).TrustedHandler()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				caller := tool.Caller{Tenant: r.Header.Get("Tenant"), User: "u", Role: tool.Role(r.Header.Get("Role"))}
				handler.ServeHTTP(w, r.WithContext(tool.WithCaller(r.Context(), caller)))
			}))
			t.Cleanup(server.Close)
			call := func(tenant, name string, headers ...string) *http.Request {
				return newRequest(t, server.URL, "POST /v1/tools/"+name, strings.NewReader(test.body), append(headers, "Tenant", tenant)...)
			}
			var running []<-chan int
			running = append(running, held.enter(t, call("default", "hold", "Idempotency-Key", "a durable call counts too")))
			for range test.fit - 1 {
				running = append(running, held.enter(t, call("default", "hold")))
			}
			expectAnswer(t, call("default", "echo"), 503, "Retry-After: 1", "has not run")
			expectAnswer(t, call("default", "echo", "Idempotency-Key", "k"), 503, "Retry-After: 1")
			chunked := call("default", "echo")
			chunked.ContentLength = -1
			expectAnswer(t, chunked, 503)
			expectAnswer(t, call("quiet", "echo"), 200)
			expectAnswer(t, call("quiet", "absent"), 404)

			expectAnswer(t, newRequest(t, server.URL, "GET /metrics", nil, "Tenant", "quiet", "Role", "manager"), 403)
			metrics := expectAnswer(t, newRequest(t, server.URL, "GET /metrics", nil, "Tenant", "default", "Role", "operator"), 200,
				fmt.Sprintf("toolrack_shed_total{tenant=\"default\",bound=%q} 3\n", test.bound), fmt.Sprintf("toolrack_calls_in_flight %d\n", test.fit),
				`toolrack_calls_total{tenant="quiet",tool="echo",code="ok"} 1`, `toolrack_calls_total{tenant="quiet",tool="",code="not_found"} 1`,
				`toolrack_call_duration_seconds_bucket{tenant="quiet",tool="echo",le="+Inf"} 1`, "\ntoolrack_workers ", "\ngo_goroutines ")
			if strings.Contains(metrics, "absent") {
				t.Error("a caller's text became a label")
			}

			close(held.release)
			for _, done := range running {
				if status := <-done; status != 200 {
					t.Errorf("a call that was let in ended with %d", status)
				}
			}
			expectAnswer(t, call("default", "echo", "Idempotency-Key", "k"), 200)
			chunked = call("default", "echo")
			chunked.ContentLength = -1
			expectAnswer(t, chunked, 200, test.body)
		})
	}
}

func TestDraining(t *testing.T) {
	for _, test := range []struct {
		name      string
		operation toolrack.Operation
		finishes  bool
	}{
		{"calls finish", toolrack.Operation{DrainDelay: 2 * time.Second}, true},
		{"calls are cancelled", toolrack.Operation{DrainTimeout: time.Millisecond}, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			held, tools := newTurnstile()
			options := toolrack.Options{Tools: tools, Token: rackToken, DB: filepath.Join(t.TempDir(), "x.db"), Operation: test.operation}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			rack, err := toolrack.Open(ctx, options)
			if err != nil {
				t.Fatal(err)
			}
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			base, served := "http://"+listener.Addr().String(), make(chan error, 1)
			go func() {
				defer close(served)
				defer rack.Close()
				served <- rack.Serve(ctx, listener)
			}()
			awaitReadiness(t, base, 200)
			done := held.enter(t, newRequest(t, base, "POST /v1/tools/hold", nil))
			stop()
			if test.finishes {
				awaitReadiness(t, base, 503)
				expectAnswer(t, newRequest(t, base, "POST /v1/tools/echo", nil), 200)
				close(held.release)
			}
			if status := <-done; (status == 200) != test.finishes {
				t.Errorf("the running call ended with %d", status)
			}
			for err := range served {
				if err != nil {
					t.Error(err)
				}
			}
			next := httptest.NewServer(openRack(t, options).Handler())
			defer next.Close()
			expectAnswer(t, newRequest(t, next.URL, "GET /v1/calls", nil), 200, `"tool":"hold"`)
		})
	}
}

func TestReadinessFollowsTheDatabase(t *testing.T) {
	postgres := testenv.Postgres(t)
	server := httptest.NewServer(openRack(t, toolrack.Options{DB: postgres.URL, Token: rackToken}).Handler())
	defer server.Close()
	awaitReadiness(t, server.URL, 200)
	postgres.Stop()
	awaitReadiness(t, server.URL, 503)
	expectAnswer(t, newRequest(t, server.URL, "GET /readyz", nil, "Authorization", ""), 503, `"detail":"not ready"`)
	expectAnswer(t, newRequest(t, server.URL, "GET /healthz", nil, "Authorization", ""), 200)
	expectAnswer(t, newRequest(t, server.URL, "GET /metrics", nil, "Authorization", ""), 401)
	expectAnswer(t, newRequest(t, server.URL, "GET /metrics", nil), 200)
	postgres.Restart()
	awaitReadiness(t, server.URL, 200)
}

func TestATraceRunsFromTheClientToTheUpstream(t *testing.T) {
	const secret, clientSpan = "s3cret-value-0123", "00f067aa0ba902b7"
	exports, upstreamSaw := make(chan []byte, 100), make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/traces" || r.Header.Get("X-Key") != "a b" {
			t.Errorf("the collector got %s with %v", r.URL, r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		exports <- body
	}))
	defer collector.Close()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upstreamSaw <- r.Header.Get("Traceparent")
		w.WriteHeader(http.StatusTeapot)
	}))
	defer upstream.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b")
	t.Setenv("OTEL_SERVICE_NAME", "tools-eu")
	rack := openRack(t, toolrack.Options{Token: rackToken, Dir: testenv.Project(t, map[string]string{
		".env":          "KEY=" + secret,
		"toolrack.toml": fmt.Sprintf("[secrets]\nKEY = { hosts = [%q], reveal = true }", upstream.Listener.Addr()),
		"tools/get.js":  fmt.Sprintf("async function execute() { const k = process.env.KEY; await fetch(`%s/${k}?k=${k}`); throw new Error(k); }", upstream.URL),
	})})
	server := httptest.NewServer(rack.Handler())
	defer server.Close()

	sent := map[string]string{}
	const mcpCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get","_meta":{"traceparent":"PARENT"%s}}}`
	for i, way := range []struct{ route, body, header string }{
		{"POST /v1/tools/get", `{"text":"` + secret + `"}`, "PARENT"},
		{"POST /mcp", fmt.Sprintf(mcpCall, ""), ""},
		{"POST /mcp", fmt.Sprintf(mcpCall, `,"progressToken":1`), ""},
		{"POST /mcp", strings.Replace(fmt.Sprintf(mcpCall, `,"progressToken":1`), "PARENT", "junk", 1), "PARENT"},
	} {
		trace := fmt.Sprintf("%032x", i+1)
		named := strings.NewReplacer("PARENT", "00-"+trace+"-"+clientSpan+"-01").Replace
		if _, text := exchange(newRequest(t, server.URL, way.route, strings.NewReader(named(way.body)), "Traceparent", named(way.header))); len(upstreamSaw) == 0 {
			t.Fatal(text)
		}
		sent[trace] = <-upstreamSaw
	}
	rack.Close()
	close(exports)

	type span struct {
		TraceID, SpanID, ParentSpanID, Name string
		Status                              struct{ Code int }
	}
	spans := map[string]span{}
	for body := range exports {
		var export struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		if text := string(body); json.Unmarshal(body, &export) != nil || strings.Contains(text, secret) || !strings.Contains(text, "tools-eu") {
			t.Fatal(text)
		}
		for _, s := range export.ResourceSpans[0].ScopeSpans[0].Spans {
			spans[s.TraceID+s.Name] = s
		}
	}
	for trace, header := range sent {
		call, fetch := spans[trace+"execute_tool get"], spans[trace+"GET"]
		if call.ParentSpanID != clientSpan || call.Status.Code != 2 || fetch.ParentSpanID != call.SpanID || header != "00-"+trace+"-"+fetch.SpanID+"-01" {
			t.Errorf("trace %s: the call is %+v, its fetch %+v, and the upstream saw %q", trace, call, fetch, header)
		}
	}
}

func TestNoGrantCoversTheDatabase(t *testing.T) {
	dir := testenv.Project(t, map[string]string{
		"toolrack.toml": "[allow]\nwrite = ['.']",
		"data/team.key": strings.Repeat("ab", 32), "data/team.key.0123": "spare", "data/team.csv": "open",
		"tools/files.js": `import fs from 'node:fs'; import { defineTool } from 'toolrack';
			export default defineTool({ description: 'd', input: { type: 'object' }, execute: ({ op, args }) => { fs[op](...args); } });`,
	})
	if err := os.Symlink("data", filepath.Join(dir, "current")); err != nil {
		t.Skip(err)
	}
	if err := os.Link(filepath.Join(dir, "data/team.key"), filepath.Join(dir, "twin")); err != nil {
		t.Skip(err)
	}
	rack := openRack(t, toolrack.Options{Dir: dir, DB: "sqlite:" + filepath.Join(dir, "current/team.db")})
	try := func(want tool.Code, op string, args ...string) {
		t.Helper()
		input, _ := json.Marshal(map[string]any{"op": op, "args": args})
		if _, err := rack.Call(t.Context(), "files", input); (err == nil) != (want == "") || err != nil && tool.AsError(err).Code != want {
			t.Errorf("%s%q: want %q, got %v", op, args, want, err)
		}
	}
	for _, file := range []string{"data/team.db", "current/team.db-wal", "data/team.db-shm", "data/team.db-journal", "data/TEAM.key", "data/team.key.0123", "twin"} {
		try(tool.Denied, "readFileSync", file)
		try(tool.Denied, "writeFileSync", file, "x")
		try(tool.Denied, "copyFileSync", file, "copy")
	}
	try(tool.Denied, "renameSync", "data", "moved")
	try(tool.Denied, "renameSync", "data/team.csv", "data/team.key")
	try(tool.Denied, "unlinkSync", "current")
	try("", "readFileSync", "current/team.csv")
	try("", "writeFileSync", "current/team.csv", "x")
}

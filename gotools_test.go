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
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func doing(name string, run func(context.Context) string) tool.Tool {
	return tool.New(name, "For a test.", func(ctx context.Context, _ struct{}) (string, error) { return run(ctx), nil })
}

func constant(name, text string) tool.Tool {
	t := doing(name, func(context.Context) string { return text })
	t.Description = "Says " + text
	return t
}

// expectCall checks that a call's text, or its error, contains want.
func expectCall(ctx context.Context, t *testing.T, rack *toolrack.Rack, name, input, want string) {
	t.Helper()
	result, err := rack.Call(ctx, name, []byte(input))
	got := result.Text()
	if err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, want) {
		t.Errorf("%s(%s) = %q, want %q\nproblems: %v", name, input, got, want, rack.Problems())
	}
}

func TestSettingsApplyToGoTools(t *testing.T) {
	stuck := func(context.Context) string { <-t.Context().Done(); return "" }
	hasty := doing("hasty", stuck)
	hasty.Timeout = 2 * time.Millisecond
	overruled := hasty
	overruled.Name = "overruled"
	rack := openRack(t, toolrack.Options{
		Tools: []tool.Tool{doing("stuck", stuck), hasty, overruled, constant("guarded", "ran")},
		Dir: testenv.Project(t, map[string]string{"toolrack.toml": `
			limits = { timeout = "1ms" }
			[tools]
			overruled = { limits = { timeout = "3ms" } }
			guarded = { approval = true }
			scarce = { rate = "1/min", limits = { timeout = "1m", result = "2KB" } }`}),
	})
	if problems := fmt.Sprint(rack.Problems()); strings.Count(problems, "no tool named") != 1 || !strings.Contains(problems, "scarce") {
		t.Errorf("want a warning of scarce alone, got %s", problems)
	}
	if err := rack.Add(constant("scarce", "ran")); err != nil || len(rack.Problems()) > 0 {
		t.Error(err, rack.Problems())
	}
	for _, test := range [][2]string{
		{"stuck", "timeout: stuck did not finish within 1ms"}, {"hasty", "within 2ms"}, {"overruled", "within 3ms"},
		{"guarded", "approval_required"}, {"scarce", "ran"}, {"scarce", "rate_limited"},
	} {
		expectCall(t.Context(), t, rack, test[0], "", test[1])
	}
	if scarce := rack.Tools(t.Context())[3]; scarce.ResultLimit != 2<<10 {
		t.Errorf("%s has the result limit %d", scarce.Name, scarce.ResultLimit)
	}
}

func TestGoToolsFollowEditsOfTheSettings(t *testing.T) {
	dir := testenv.Project(t, nil)
	rack := openRack(t, toolrack.Options{Dir: dir, Watch: true, Tools: []tool.Tool{constant("x", "ran")}, Log: slog.New(slog.DiscardHandler)})
	for _, step := range [][2]string{{"tools.x.aproval = true", "not_found"}, {"tools.x.approval = true", "approval_required"}} {
		if err := os.WriteFile(filepath.Join(dir, "toolrack.toml"), []byte(step[0]), 0o644); err != nil {
			t.Fatal(err)
		}
		deadline := time.After(30 * time.Second)
		for _, err := rack.Call(t.Context(), "x", nil); !strings.HasPrefix(fmt.Sprint(err), step[1]); _, err = rack.Call(t.Context(), "x", nil) {
			select {
			case <-time.After(5 * time.Millisecond):
			case <-deadline:
				t.Fatalf("after %s: %v", step[0], err)
			}
		}
	}
}

func TestGoToolThatDoesNotReturn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	answered, finished := make(chan struct{}), make(chan struct{})
	rack := openRack(t, toolrack.Options{Log: slog.New(slog.DiscardHandler), Tools: []tool.Tool{
		doing("panics", func(context.Context) string { panic("as asked") }),
		doing("exits", func(context.Context) string { runtime.Goexit(); return "" }),
		doing("lingers", func(ctx context.Context) string {
			defer close(finished)
			tool.ReportProgress(ctx, tool.Progress{Message: "early"})
			tool.Logf(ctx, "info", "in %s", tool.CallFrom(ctx).Tool)
			cancel()
			<-answered
			tool.ReportProgress(ctx, tool.Progress{Message: "late"})
			tool.Logf(ctx, "info", "late")
			return ""
		}),
	}})
	expectCall(ctx, t, rack, "panics", "", "tool_error: panics panicked: as asked")
	expectCall(ctx, t, rack, "exits", "", "tool_error")
	var heard []string
	_, err := rack.Do(ctx, toolrack.Request{
		Tool:     "lingers",
		Progress: func(p tool.Progress) { heard = append(heard, p.Message) },
		Log:      func(l tool.Log) { heard = append(heard, l.Text) },
	})
	close(answered)
	<-finished
	if got := fmt.Sprint(heard, err); got != "[early in lingers] unavailable: lingers was cancelled after it had started" {
		t.Error(got)
	}
	rack.Close()
	expectCall(t.Context(), t, rack, "panics", "", "the rack is closed")
}

func TestMiddlewareWrapsEveryTool(t *testing.T) {
	marking := func(mark string) tool.Middleware {
		return func(next tool.Func) tool.Func {
			return func(ctx context.Context, call tool.Call) (tool.Result, error) {
				result, err := next(ctx, call)
				if err != nil {
					return result, err
				}
				return tool.NewResult(mark+"("+result.Text()+")", nil)
			}
		}
	}
	rack := openRack(t, toolrack.Options{
		Dir:        testenv.Project(t, map[string]string{"tools/js.js": "function execute() { return 'js'; }"}),
		Middleware: []tool.Middleware{marking("a"), marking("b")},
		Plugins:    []toolrack.Plugin{plugin{register: func(s *toolrack.Setup) { s.Use(marking("c")) }}},
	})
	raw := tool.NewWithSchema("raw", "", []byte(`{"required":["n"]}`), func(_ context.Context, in json.RawMessage) (string, error) { return string(in), nil })
	if err := rack.Add(raw); err != nil {
		t.Fatal(err)
	}
	expectCall(t.Context(), t, rack, "js", "", "a(b(c(js)))")
	expectCall(t.Context(), t, rack, "raw", `{"n":1}`, `a(b(c({"n":1})))`)
	expectCall(t.Context(), t, rack, "raw", `{}`, "invalid_input")
}

func TestFaultyToolsAreRefused(t *testing.T) {
	rack := openRack(t, toolrack.Options{Tools: []tool.Tool{constant("taken", "")}})
	broken := constant("broken", "")
	broken.InputSchema = []byte("{")
	for want, err := range map[string]error{
		"no name":           rack.Add(constant("fine", ""), constant("", "")),
		"no Run":            rack.Add(tool.Tool{Name: "idle"}),
		"not valid JSON":    rack.Add(broken),
		"already a Go tool": rack.AddFor(tool.Audience{Tenant: "a"}, constant("taken", "")),
		"Set Tenant":        rack.AddFor(tool.Audience{Agent: "desk"}, constant("fine", "")),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if rack.Remove("taken"); len(rack.Tools(t.Context())) > 0 {
		t.Errorf("left: %v", rack.Tools(t.Context()))
	}
}

func TestEachTenantIsServedItsOwnTools(t *testing.T) {
	rack := openRack(t, toolrack.Options{})
	handler := rack.TrustedHandler()
	urls, told := map[string]string{}, map[string]chan struct{}{}
	for _, tenant := range []string{"north", "south"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(w, r.WithContext(tool.WithCaller(r.Context(), tool.Caller{Tenant: tenant})))
		}))
		defer server.Close()
		changes := make(chan struct{}, 8)
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes <- struct{}{} },
		})
		listening := make(chan struct{})
		client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
				if method == "notifications/subscriptions/acknowledged" {
					close(listening)
				}
				return next(ctx, method, request)
			}
		})
		session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		<-listening
		urls[tenant], told[tenant] = server.URL, changes
	}
	for tenant := range urls {
		if err := rack.AddFor(tool.Audience{Tenant: tenant}, constant("where", tenant)); err != nil {
			t.Fatal(err)
		}
		select {
		case <-told[tenant]:
		case <-time.After(30 * time.Second):
			t.Fatalf("%s was not told of its tool", tenant)
		}
	}
	for _, request := range [][2]string{
		{"GET /v1/tools", ""},
		{"GET /openapi.json", ""},
		{"POST /v1/tools/where", "{}"},
		{"POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
		{"POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"where"}}`},
	} {
		for tenant, other := range map[string]string{"north": "south", "south": "north"} {
			if _, got := exchange(newRequest(t, urls[tenant], request[0], strings.NewReader(request[1]))); !strings.Contains(got, tenant) || strings.Contains(got, other) {
				t.Errorf("%s for %s: %.2000s", request, tenant, got)
			}
		}
	}
	if extra := len(told["north"]) + len(told["south"]); extra > 0 {
		t.Errorf("%d notices went to a tenant whose list had not changed", extra)
	}
}

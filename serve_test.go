package toolrack_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

const rackToken = "a-token-for-tests"

func goTools() []tool.Tool {
	return []tool.Tool{
		{Name: "echo", Description: "Gives its input back.", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			return tool.Result{Value: call.Input, Data: []byte(`[1]`), Notices: []string{"noted"}}, nil
		}},
		{Name: "fail", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			failure := &tool.Error{Message: "as asked", Stack: "tools/private.ts:1"}
			if err := json.Unmarshal(call.Input, failure); err != nil {
				return tool.Result{}, err
			}
			return tool.Result{}, failure
		}},
	}
}

func openRack(t *testing.T, options toolrack.Options) *toolrack.Rack {
	t.Helper()
	rack, err := toolrack.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { rack.Close() })
	return rack
}

// newRequest makes a request such as "GET /healthz", with the token. headers go in pairs, and replace the usual ones.
func newRequest(t *testing.T, base, route string, body io.Reader, headers ...string) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, base+path, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+rackToken)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

// exchange gives the status of the answer, and its headers and body as one text.
func exchange(request *http.Request) (int, string) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	var text strings.Builder
	if err := response.Header.Write(&text); err != nil {
		return 0, err.Error()
	}
	if _, err := io.Copy(&text, response.Body); err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, text.String()
}

func TestHandler(t *testing.T) {
	server := httptest.NewServer(openRack(t, toolrack.Options{Tools: goTools(), Token: rackToken}).Handler())
	defer server.Close()
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	for _, test := range []struct {
		route, body string
		headers     []string
		status      int
		want        string
	}{
		{"GET /healthz", "", []string{"Authorization", ""}, 200, `{"status":"ok"}`},
		{"GET /v1/tools", "", nil, 200, `{"tools":[{"name":"echo","description":"Gives its input back.","inputSchema":{"type":"object","properties":{}}},`},
		{"GET /openapi.json", "", nil, 200, `"/v1/tools/{name}"`},
		{"POST /mcp", list, nil, 200, `"name":"echo"`},
		{"GET /v1/tools/echo", "", nil, 405, "Allow: POST"},
		{"GET /other", "", nil, 404, `"code":"not_found"`},

		{"POST /v1/tools/echo", `{"n":9007199254740993}`, nil, 200, `"result":{"n":9007199254740993},"data":[1],"notices":["noted"]}`},
		{"POST /v1/tools/echo", "", nil, 200, `"result":{}`},
		{"POST /v1/tools/echo", "\uFEFF{}\r\n", []string{"Content-Type", "application/x-www-form-urlencoded"}, 200, `"result":{}`},
		{"POST /v1/tools/echo", `{"n":`, nil, 422, `"code":"invalid_input"`},
		{"POST /v1/tools/other", "{}", nil, 404, "Content-Type: application/problem+json"},
		{"POST /v1/tools/fail", `{"code":"denied"}`, nil, 403, `{"title":"Forbidden","status":403,"code":"denied","detail":"as asked"}`},
		{"POST /v1/tools/fail", `{"code":"approval_required"}`, nil, 428, ""},
		{"POST /v1/tools/fail", `{"code":"rate_limited"}`, nil, 429, ""},
		{"POST /v1/tools/fail", `{"code":"tool_error","notices":["caught"]}`, nil, 502, `"notices":["caught"]`},
		{"POST /v1/tools/fail", `{"code":"unavailable"}`, nil, 503, ""},
		{"POST /v1/tools/fail", `{"code":"timeout"}`, nil, 504, ""},
		{"POST /v1/tools/fail", `{"code":"memory_limit"}`, nil, 507, ""},

		{"GET /v1/tools", "", []string{"Authorization", "bearer " + rackToken}, 200, ""},
		{"GET /v1/tools", "", []string{"Authorization", ""}, 401, "Www-Authenticate: Bearer"},
		{"GET /v1/tools", "", []string{"Authorization", "Basic " + rackToken}, 401, ""},
		{"GET /openapi.json", "", []string{"Authorization", "Bearer " + rackToken[1:]}, 401, `error="invalid_token"`},
		{"GET /healthz/../v1/tools", "", []string{"Authorization", ""}, 401, ""},
		{"POST /mcp", list, []string{"Authorization", ""}, 401, `"code":"unauthorized"`},

		{"POST /mcp", list, []string{"Origin", server.URL}, 200, ""},
		{"POST /mcp", list, []string{"Host", "tools.example"}, 200, ""},
		{"POST /mcp", list, []string{"Origin", "https://other.example"}, 403, "origin"},
		{"GET /v1/tools", "", []string{"Origin", "null"}, 403, "origin"},
		{"POST /mcp", list, []string{"Origin", "http://rebound.example", "Host", "rebound.example"}, 403, "origin"},
	} {
		status, text := exchange(newRequest(t, server.URL, test.route, strings.NewReader(test.body), test.headers...))
		if status != test.status || !strings.Contains(text, test.want) {
			t.Errorf("%s %s %q: want %d with %s, got %d:\n%s", test.route, test.body, test.headers, test.status, test.want, status, text)
		}
	}
}

func TestHandlerLimitsBodies(t *testing.T) {
	handler := openRack(t, toolrack.Options{Tools: goTools(), Token: rackToken}).Handler()
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}`
	for _, route := range []string{"POST /mcp", "POST /v1/tools/echo"} {
		for size, want := range map[int]int{8 << 20: 200, 8<<20 + 1: 413} {
			for _, declared := range []int{size, -1} {
				request := newRequest(t, "", route, strings.NewReader(call+strings.Repeat(" ", size-len(call))))
				request.ContentLength = int64(declared)
				answer := httptest.NewRecorder()
				if handler.ServeHTTP(answer, request); answer.Code != want {
					t.Errorf("%s with %d bytes, declared as %d: got %d, want %d", route, size, declared, answer.Code, want)
				}
			}
		}
	}
}

func TestHandlerWithoutTokenRefuses(t *testing.T) {
	server := httptest.NewServer(openRack(t, toolrack.Options{Tools: goTools()}).Handler())
	defer server.Close()
	for route, want := range map[string]int{"GET /healthz": 200, "GET /v1/tools": 401, "POST /mcp": 401, "GET /openapi.json": 401} {
		for _, authorization := range []string{"", "Bearer ", "Bearer " + rackToken} {
			if status, _ := exchange(newRequest(t, server.URL, route, nil, "Authorization", authorization)); status != want {
				t.Errorf("%s with %q: got %d, want %d", route, authorization, status, want)
			}
		}
	}
}

func TestServeEndsStreamsAndFinishesCalls(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	slow := tool.Tool{Name: "slow", Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		close(started)
		<-release
		return tool.Result{Value: []byte(`"finished"`)}, ctx.Err()
	}}
	rack := openRack(t, toolrack.Options{Tools: []tool.Tool{slow}, Token: rackToken})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served, answered := make(chan error, 1), make(chan string, 1)
	go func() { served <- rack.Serve(ctx, listener) }()

	base := "http://" + listener.Addr().String()
	const listen = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	var streams []io.Reader
	for _, request := range []*http.Request{
		newRequest(t, base, "GET /mcp", nil),
		newRequest(t, base, "POST /mcp", strings.NewReader(listen), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen"),
	} {
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
			t.Fatalf("%s gave no stream: %v, %v", request.Method, response, err)
		}
		defer response.Body.Close()
		streams = append(streams, response.Body)
	}
	call := newRequest(t, base, "POST /v1/tools/slow", nil)
	go func() {
		_, text := exchange(call)
		answered <- text
	}()
	<-started

	stop()
	if _, err := io.ReadAll(io.MultiReader(streams...)); err != nil {
		t.Errorf("the streams did not end cleanly: %v", err)
	}
	close(release)
	if text := <-answered; !strings.Contains(text, `"result":"finished"`) {
		t.Errorf("the running call was cut short: %s", text)
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}

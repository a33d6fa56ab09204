package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const (
	oldRevision = "2025-06-18"
	newMeta     = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
)

// A fixture is a server whose tools give every kind of outcome.
type fixture struct {
	*Server
	// started and stopped tell of the tool "wait", which runs until it is cancelled or released.
	started, stopped, release chan struct{}
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{started: make(chan struct{}, 8), stopped: make(chan struct{}, 8), release: make(chan struct{})}
	gives := func(name string, result tool.Result, err error) tool.Tool {
		return tool.Tool{Name: name, Run: func(context.Context, tool.Call) (tool.Result, error) { return result, err }}
	}
	typed := gives("typed", tool.Result{Value: []byte(`{"n":3}`), ForModel: []byte(`"three"`)}, nil)
	typed.OutputSchema = []byte(`{"type":"object"}`)
	typed.Title, typed.Annotations = "Typed", tool.Annotations{ReadOnly: true, OpenWorld: new(false)}
	typed.Icons, typed.Meta = []byte(`[{"src":"data:,"}]`), []byte(`{"ui":{"resourceUri":"ui://typed"}}`)
	catalogue := core.New(core.Options{})
	catalogue.Replace(core.NewSource(core.KindGo, tool.Audience{}, []tool.Tool{
		typed,
		gives("text", tool.Result{Value: []byte(`"a <b>\n\u2028 \ud83d\ude00 \ud83d"`)}, nil),
		gives("nothing", tool.Result{}, nil),
		gives("list", tool.Result{Value: []byte(`[1,2]`)}, nil),
		gives("rich", tool.Result{Value: []byte(`{"a":1}`), Data: []byte(`{"big":9007199254740993}`), Notices: []string{"n1", "n2"}}, nil),
		gives("brief", tool.Result{Value: []byte(`{"rows":"private"}`), ForModel: []byte(`"3 rows"`)}, nil),
		gives("garbled", tool.Result{Value: []byte("{\"a\":\xff"), Data: []byte(`}`)}, nil),
		gives("fails", tool.Result{}, &tool.Error{Code: tool.Denied, Message: "no", Stack: "tools/a.ts:3", Notices: []string{"n"}}),
		{Name: "echo", ChecksInput: true, Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			return tool.Result{Value: call.Input}, nil
		}},
		{Name: "steps", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			for step := range 3 {
				if call.Progress != nil {
					call.Progress(tool.Progress{Done: float64(step + 1), Total: 3})
				}
			}
			return tool.Result{Value: []byte(`"done"`)}, nil
		}},
		{Name: "wait", Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			f.started <- struct{}{}
			select {
			case <-f.release:
				return tool.Result{Value: []byte(`"released"`)}, nil
			case <-ctx.Done():
				f.stopped <- struct{}{}
				return tool.Result{}, ctx.Err()
			}
		}},
	}))
	f.Server = New(t.Context(), catalogue, "1.2.3")
	return f
}

// connect gives the SDK's client a session with the fixture.
func (f *fixture) connect(t *testing.T, transport, revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	var link mcp.Transport
	if transport == "http" {
		server := httptest.NewServer(f)
		t.Cleanup(server.Close)
		link = &mcp.StreamableClientTransport{Endpoint: server.URL}
	} else {
		serverIn, clientOut := io.Pipe()
		clientIn, serverOut := io.Pipe()
		go func() { serverOut.CloseWithError(f.ServeStdio(t.Context(), serverIn, serverOut, 1<<20)) }()
		link = &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(t.Context(), link, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("negotiated %s, want %s", got, revision)
	}
	return session
}

func forEachLink(t *testing.T, test func(t *testing.T, transport, revision string)) {
	for _, transport := range []string{"stdio", "http"} {
		for _, revision := range []string{oldRevision, statelessRevision} {
			t.Run(transport+" "+revision, func(t *testing.T) { test(t, transport, revision) })
		}
	}
}

// callMessage is a tools/call under a revision. more holds further members of params, each after a comma.
func callMessage(revision, name, more string) string {
	if revision == statelessRevision {
		more += `,"_meta":{` + newMeta + `}`
	}
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"` + name + `"` + more + `}}`
}

func postRequest(ctx context.Context, revision, name, body string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/mcp", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if revision != "" {
		r.Header.Set(revisionHeader, revision)
	}
	if revision == statelessRevision {
		r.Header.Set("Mcp-Method", "tools/call")
		r.Header.Set("Mcp-Name", name)
	}
	return r
}

// canonical gives JSON with its members sorted and its numbers exact, and other text as it is.
func canonical(text string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	sorted, _ := json.Marshal(value)
	return string(sorted)
}

func await[T any](t *testing.T, what string, events <-chan T) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-time.After(20 * time.Second):
		t.Fatalf("gave up waiting for %s", what)
	}
	return event
}

package mcp

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

func TestResults(t *testing.T) {
	f := newFixture(t)
	text := func(s string) string { return `{"type":"text","text":` + s + `}` }
	for name, want := range map[string]string{
		"nothing": `{"content":[` + text(`""`) + `]}`,
		"list":    `{"content":[` + text(`"[1,2]"`) + `]}`,
		"echo":    `{"content":[` + text(`"{\"n\":9007199254740993}"`) + `],"structuredContent":{"n":9007199254740993}}`,
		"brief":   `{"content":[` + text(`"3 rows"`) + `]}`,
		"typed":   `{"content":[` + text(`"three"`) + `],"structuredContent":{"n":3}}`,
		"fails":   `{"content":[` + text(`"denied: no"`) + `,` + text(`"n"`) + `],"isError":true}`,
		"rich": `{"content":[` + text(`"{\"a\":1}"`) + `,` + text(`"n1"`) + `,` + text(`"n2"`) +
			`],"structuredContent":{"a":1},"_meta":{"toolrack/data":{"big":9007199254740993}}}`,
	} {
		w := httptest.NewRecorder()
		f.ServeHTTP(w, postRequest(t.Context(), oldRevision, name, callMessage(oldRevision, name, `,"arguments":{"n":9007199254740993}`)))
		if want = `{"jsonrpc":"2.0","id":7,"result":` + want + `}`; canonical(w.Body.String()) != canonical(want) {
			t.Errorf("%s:\n got %s\nwant %s", name, w.Body, want)
		}
	}
}

func TestEverySchemaIsListedAsAnObject(t *testing.T) {
	for _, schema := range []string{`{"type":"object"}`, ` {"anyOf":[{"required":["a"]}]}`, `{"type":"string"}`, `{ }`, `true`, `null`, `{`} {
		f := newFixture(t)
		f.core.Replace(core.NewSource(core.KindGo, tool.Audience{}, []tool.Tool{{Name: "odd", InputSchema: []byte(schema), OutputSchema: []byte(`{"type":"array"}`)}}))
		list, err := f.connect(t, "stdio", oldRevision, nil).ListTools(t.Context(), nil)
		if err != nil {
			t.Fatalf("%s: %v", schema, err)
		}
		if listed := list.Tools[0]; listed.InputSchema.(map[string]any)["type"] != "object" || listed.OutputSchema != nil {
			t.Errorf("%s is listed as %+v", schema, listed)
		}
	}
}

func TestUnknownToolIsAProtocolError(t *testing.T) {
	forEachLink(t, func(t *testing.T, transport, revision string) {
		f := newFixture(t)
		f.sdk = f.listener(t.Context())
		f.core.Replace(core.Source{Name: "other"})
		_, err := f.connect(t, transport, revision, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "toolrack.changed"})
		if failure, ok := errors.AsType[*jsonrpc.Error](err); !ok || failure.Code != jsonrpc.CodeInvalidParams {
			t.Errorf("got %v, want -32602", err)
		}
	})
}

func TestProgress(t *testing.T) {
	forEachLink(t, func(t *testing.T, transport, revision string) {
		heard := make(chan float64, 3)
		session := newFixture(t).connect(t, transport, revision, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { heard <- r.Params.Progress },
		})
		if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "steps", Meta: mcp.Meta{"progressToken": "p"}}); err != nil {
			t.Fatal(err)
		}
		for _, want := range []float64{1, 2, 3} {
			if got := await(t, "progress", heard); got != want {
				t.Errorf("got progress %v, want %v", got, want)
			}
		}
	})
}

func TestListChanged(t *testing.T) {
	forEachLink(t, func(t *testing.T, transport, revision string) {
		f := newFixture(t)
		unheard, hear := context.WithTimeout(t.Context(), 20*time.Second)
		defer hear()
		session := f.connect(t, transport, revision, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { hear() },
		})
		// The client subscribes in the background, and does not say when it has.
		for again := time.Tick(50 * time.Millisecond); unheard.Err() == nil; <-again {
			f.core.Replace(core.NewSource(core.KindGo, tool.Audience{}, []tool.Tool{{Name: "fresh"}}))
		}
		if errors.Is(unheard.Err(), context.DeadlineExceeded) {
			t.Fatal("the client heard of no change")
		}
		list, err := session.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != 1 || list.Tools[0].Name != "fresh" || list.CacheScope != "private" {
			t.Errorf("got %+v, %v", list, err)
		}
	})
}

func TestCancellingStopsTheTool(t *testing.T) {
	forEachLink(t, func(t *testing.T, transport, revision string) {
		f := newFixture(t)
		session := f.connect(t, transport, revision, nil)
		// A progress token sends an HTTP call through the SDK.
		for _, meta := range []mcp.Meta{nil, {"progressToken": "p"}} {
			ctx, cancel := context.WithCancel(t.Context())
			go session.CallTool(ctx, &mcp.CallToolParams{Name: "wait", Meta: meta}) //nolint:errcheck // It is cancelled.
			await(t, "the call", f.started)
			cancel()
			await(t, "the tool to stop", f.stopped)
		}
	})
}

func TestEndingAnHTTPCall(t *testing.T) {
	send := func(ctx context.Context, f *fixture, method, session, body string) {
		r := postRequest(ctx, oldRevision, "", body)
		r.Method = method
		r.Header.Set(sessionHeader, session)
		f.ServeHTTP(httptest.NewRecorder(), r)
	}
	const notice = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`
	for _, more := range []string{"", `,"_meta":{"progressToken":1}`} {
		for _, way := range []string{"disconnect", "notification", "delete"} {
			f := newFixture(t)
			ctx, disconnect := context.WithCancel(t.Context())
			go send(ctx, f, http.MethodPost, "mine", callMessage(oldRevision, "wait", more))
			await(t, "the call", f.started)
			switch way {
			case "disconnect":
				disconnect()
			case "notification":
				send(ctx, f, http.MethodPost, "mine", notice)
			case "delete":
				send(ctx, f, http.MethodDelete, "mine", "")
			}
			await(t, "the tool to stop after a "+way, f.stopped)
			disconnect()
		}
	}

	f := newFixture(t)
	running, done := f.running.add(t.Context(), sessionKey{"default", "local", "mine"}, []byte("7"))
	defer done()
	send(t.Context(), f, http.MethodPost, "theirs", notice)
	send(t.Context(), f, http.MethodPost, "mine", strings.Replace(notice, "7", "8", 1))
	if running.Err() != nil {
		t.Error("a cancellation reached a call that it did not name")
	}
}

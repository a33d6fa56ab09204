package mcp

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
)

// sameAsSDK sends one request to the handler and to the SDK alone, and reports whether it counts as a plain call.
func sameAsSDK(t *testing.T, f *fixture, revision, name, body string, headers http.Header) (plain bool) {
	t.Helper()
	request := func() *http.Request {
		r := postRequest(t.Context(), revision, name, body)
		maps.Copy(r.Header, headers)
		return r
	}
	got, want := httptest.NewRecorder(), httptest.NewRecorder()
	f.ServeHTTP(got, request())
	f.postToSDK(want, request(), []byte(body), false)
	got.Header().Del("Content-Length")
	if got.Code != want.Code || canonical(got.Body.String()) != canonical(want.Body.String()) || !reflect.DeepEqual(got.Header(), want.Header()) {
		t.Errorf("%s\nhandler: %d %v %s\nSDK:     %d %v %s", body, got.Code, got.Header(), got.Body, want.Code, want.Header(), want.Body)
	}
	return readEnvelope([]byte(body)).isPlainCall(request().Header)
}

func TestDirectPathAnswersAsTheSDKDoes(t *testing.T) {
	f := newFixture(t)
	for _, revision := range append([]string{statelessRevision}, handshakeRevisions...) {
		for _, name := range []string{"text", "nothing", "list", "rich", "brief", "typed", "garbled", "fails", "echo", "steps", "unknown", ""} {
			for _, arguments := range []string{"", `null`, `{}`, `[]`, `"x"`, `{ "n" : 9007199254740993, "s": "<é\u0000>" }`} {
				if arguments != "" {
					arguments = `,"arguments":` + arguments
				}
				if body := callMessage(revision, name, arguments); !sameAsSDK(t, f, revision, name, body, nil) {
					t.Errorf("under %q, this missed the direct path: %s", revision, body)
				}
			}
		}
	}
}

func TestUnusualRequestsAreAnsweredAsTheSDKDoes(t *testing.T) {
	f := newFixture(t)
	edits := [][2]string{
		{`"id":7`, `"id":"a\"\u00e9"`}, {`"id":7`, `"id":""`}, {`"id":7`, `"id":0`}, {`"id":7`, `"id":-1`}, {`"id":7`, `"id":1.5`},
		{`"id":7`, `"id":1e2`}, {`"id":7`, `"id":9007199254740993`}, {`"id":7`, `"id":{}`}, {`"id":7`, `"id":null`}, {`"id":7,`, ``},
		{`"id":7`, `"id":7,"id":8`}, {`"id":7`, `"id":7,"error":3`}, {`"id":7`, `"id":7,"other":1`},
		{`"2.0"`, `"1.0"`}, {`"method"`, `"Method"`}, {`tools/call`, `tools\/call`}, {`tools/call`, `tools/other`},
		{`"params"`, `"other"`}, {`"name":"echo"`, `"name":3`}, {`"name"`, `"NAME"`}, {`"name"`, `"requestState":3,"name"`},
		{`"name"`, `"inputResponses":[],"name"`}, {`"a":1`, `"a":1,"a":2`}, {`"a":1`, "\"a\":\"\xff\""}, {`"a":1`, `"a":`},
		{`{"a":1}`, `{"a":1},"_meta":3`}, {`{"a":1}`, `{"a":1},"_meta":{"x":1}`}, {`{"a":1}`, `{"a":1},"_meta":{` + newMeta + `}`},
		{`2026-07-28`, `2027-01-01`}, {`2026-07-28`, oldRevision}, {`/clientCapabilities`, `/other`},
		{`Capabilities":{}`, `Capabilities":null`}, {`Capabilities":{}`, `Capabilities":{"sampling":3}`},
		{`Capabilities":{}`, `Capabilities":{"elicitation":{"form":{}},"roots":{"listChanged":true}}`},
		{`"io.`, `"io.modelcontextprotocol/clientInfo":{"name":"c","version":"1"},"io.`},
		{`"io.`, `"io.modelcontextprotocol/clientInfo":{"name":3},"io.`}, {`"io.`, `"io.modelcontextprotocol/clientInfo":null,"io.`},
	}
	headers := []http.Header{
		{"Content-Type": {"text/plain"}}, {"Content-Type": {"application/json; charset=utf-8"}},
		{"Accept": {"application/json"}}, {"Accept": {"*/*"}}, {"Accept": nil}, {"Last-Event-Id": {"1"}},
		{revisionHeader: {"1999-01-01"}}, {revisionHeader: nil}, {revisionHeader: {statelessRevision}}, {revisionHeader: {oldRevision, "x"}},
		{"Mcp-Name": {"text"}}, {"Mcp-Name": nil}, {"Mcp-Name": {"echo", "echo"}}, {"Mcp-Method": {"tools/list"}}, {sessionHeader: {"s"}},
	}
	for _, revision := range []string{"", oldRevision, statelessRevision} {
		body := callMessage(revision, "echo", `,"arguments":{"a":1}`)
		for _, edit := range edits {
			sameAsSDK(t, f, revision, "echo", strings.Replace(body, edit[0], edit[1], 1), nil)
		}
		for _, header := range headers {
			sameAsSDK(t, f, revision, "echo", body, header)
		}
		for _, whole := range []string{"", "[" + body + "]", body + " x", "\uFEFF" + body} {
			sameAsSDK(t, f, revision, "echo", whole, nil)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	f := newFixture(b)
	for _, revision := range []string{oldRevision, statelessRevision} {
		body := callMessage(revision, "echo", `,"arguments":{"city":"Oslo","days":3}`)
		for path, serve := range map[string]http.HandlerFunc{
			"direct": f.ServeHTTP,
			"sdk":    func(w http.ResponseWriter, r *http.Request) { f.postToSDK(w, r, []byte(body), false) },
		} {
			b.Run(revision+"/"+path, func(b *testing.B) {
				for b.Loop() {
					serve(httptest.NewRecorder(), postRequest(b.Context(), revision, "echo", body))
				}
			})
		}
	}
}

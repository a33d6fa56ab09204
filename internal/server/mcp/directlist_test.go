package mcp

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDirectListIsTheSDKs(t *testing.T) {
	f := newFixture(t)
	headers := http.Header{"Mcp-Method": {"tools/list"}, "Mcp-Name": nil}
	for _, revision := range append([]string{statelessRevision}, handshakeRevisions...) {
		for _, extra := range []string{"", `,"cursor":3`} {
			body := strings.Replace(callMessage(revision, "", extra), "tools/call", "tools/list", 1)
			sameAsSDK(t, f, revision, "", body, headers)
			r := postRequest(t.Context(), revision, "", body)
			r.Header.Set("Mcp-Method", "tools/list")
			if direct := f.listDirectly(httptest.NewRecorder(), r, readEnvelope([]byte(body))); direct != (extra == "") {
				t.Errorf("direct = %t for %s", direct, body)
			}
		}
	}
}

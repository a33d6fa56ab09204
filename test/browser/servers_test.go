package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestServersAndTheirHealth(t *testing.T) {
	remote := mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1"}, nil)
	remote.AddTool(&mcp.Tool{Name: "find", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	var down atomic.Bool
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return remote }, &mcp.StreamableHTTPOptions{Stateless: true})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)

	v := signedIn(t)
	v.click(`#sections a[href="/console/servers"]`)
	v.see("#servers", "none yet")
	v.write("toolrack.toml", fmt.Sprintf("[servers.desk]\nurl = %q\n[servers.lost]\nopenapi = 'lost.json'\n", web.URL))
	v.see("#servers li:nth-child(1)", "A remote server with 1 tool, from the project")
	v.see("#servers li:nth-child(1)", "Not called yet")
	v.see("#servers li:nth-child(2) .bad", "Failing")
	v.see("#servers li:nth-child(2) .note", "lost.json")
	after := func(call, selector, text string) {
		t.Helper()
		v.api("POST /v1/tools/"+call, "{}")
		v.open("/console/servers")
		v.see(selector, text)
	}
	after("desk_find", "#servers li:nth-child(1) .good", "Answering")
	down.Store(true)
	after("desk_find", "#servers li:nth-child(1) .note.bad", "Last error")

	const api = `{"openapi":"3.0.0","info":{"title":"Shop","version":"1"},"servers":[{"url":"URL"}],"paths":{"/a":{"get":{"operationId":"stock","responses":{}}}}}`
	upload := func(author *visit, operation string) {
		author.push("store", map[string]any{"namespaces": []string{"north"}, "files": map[string]string{
			"toolrack.toml": "[servers.shop]\nopenapi = 'shop.json'\nurl = '" + web.URL + "'", "shop.json": strings.NewReplacer("stock", operation, "URL", web.URL).Replace(api),
		}})
	}
	upload(v, "stock")
	upload(v.as("dev", "developer", "north"), "prices")
	v.see("#servers li:nth-child(3)", "An OpenAPI file with 1 tool, from the toolset store")
	v.see("#servers li:nth-child(3)", "waits for review, as version 2")
	v.inspect("servers")

	if page := v.as("dev", "developer", "south").api("GET /console/servers", ""); !strings.Contains(page, "desk") || strings.Contains(page, "shop") {
		t.Errorf("a developer in another namespace should see only the project's servers:\n%s", page)
	}
}

package servers_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestOpenAPIInAProject(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/0") {
			<-r.Context().Done()
		}
		fmt.Fprint(w, r.URL, " ", r.Header.Get("X-Key") == "made-up-key-33b8", " ", r.Header.Get("X-Key"))
	}))
	defer api.Close()
	dir := testenv.Project(t, map[string]string{
		".env": "KEY=made-up-key-33b8",
		"toolrack.toml": fmt.Sprintf(`
			[servers.shop]
			openapi = "shop.yaml"
			headers.X-Key = "${KEY}"
			secrets.KEY = [%q]
			[servers.ungranted]
			openapi = "shop.yaml"
			[servers.slow]
			openapi = "shop.yaml"
			url = %q
			limits.timeout = "50ms"`, api.Listener.Addr(), api.URL),
		"shop.yaml": `
openapi: 3.0.3
servers: [{url: "` + api.URL + `/{version}", variables: {version: {default: v3}}}]
paths:
  /orders/{id}:
    get: {operationId: order, parameters: [{name: id, in: path, schema: {type: integer}}]}`,
	})
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: dir, DB: toolrack.NoDB, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()
	for _, c := range []struct{ name, input, want string }{
		{"shop_order", `{"id":9007199254740993}`, "/v3/orders/9007199254740993 true [redacted]"},
		{"shop_order", `{"id":"x"}`, "invalid_input: id"},
		{"ungranted_order", `{"id":1}`, "--toolset ungranted"},
		{"slow_order", `{"id":0}`, "timeout: "},
	} {
		result, err := rack.Call(t.Context(), c.name, []byte(c.input))
		if got := fmt.Sprint(result.Text(), err); !strings.Contains(got, c.want) {
			t.Errorf("%s(%s) gave %s, want %s", c.name, c.input, got, c.want)
		}
	}
}

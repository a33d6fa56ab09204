package upload_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolrack/toolrack/internal/source/upload"
)

func TestOpenAPI(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "reached ", r.URL) }))
	defer api.Close()
	referringTo := func(reference string) upload.Files {
		return filesOf(
			"toolrack.toml", fmt.Sprintf("[servers.shop]\nopenapi = 'api/shop.yaml'\nurl = %q", api.URL),
			"api/shop.yaml", "openapi: 3.1.0\npaths:\n  /orders/{id}:\n    get: {parameters: [$ref: "+reference+"]}",
			"id.yaml", "{name: id, in: path}")
	}
	host := newHost(t, upload.Options{PrivateHosts: []string{api.Listener.Addr().String()}})
	version := stored(t, host, referringTo("../id.yaml"))
	mustHave(t, call(t.Context(), host.Open(version), `{"id":"a/b"}`), "reached /orders/a%2Fb")
	mustHave(t, call(t.Context(), newHost(t, upload.Options{}).Open(version), `{"id":"a"}`), "has not allowed it for uploads")

	_, err := host.Check(t.Context(), referringTo("../../id.yaml"))
	mustHave(t, refusal(t, err), "outside the project")
	mustLack(t, err.Error(), "source-")
}

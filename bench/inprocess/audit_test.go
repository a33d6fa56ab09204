package inprocess

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// BenchmarkAuditedCall counts what the host allocates for a call that leaves no details in the log, and for one that leaves a request.
func BenchmarkAuditedCall(b *testing.B) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "done") }))
	defer upstream.Close()
	rack := open(b, toolrack.Options{DB: storetest.SQLite(b), Dir: testenv.Project(b, map[string]string{
		"toolrack.toml":  fmt.Sprintf("secrets.KEY = [%q]", upstream.Listener.Addr()),
		".env":           "KEY=made-up-key-91c2f",
		"tools/small.js": "function execute() { return 'done'; }",
		"tools/fetch.js": fmt.Sprintf("async function execute() { return (await fetch('%s/orders/7', { headers: { key: process.env.KEY } })).text(); }", upstream.URL),
	})})
	for _, name := range []string{"small", "fetch"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			repeat(b, rack, name, []byte("{}"), `"done"`)
		})
	}
}

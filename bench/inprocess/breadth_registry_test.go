//go:build linux

package inprocess

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/toolrack/toolrack"
)

// BenchmarkBreadthVersions has one toolset with a long history, on which only the listing of it should depend.
func BenchmarkBreadthVersions(b *testing.B) {
	atTwoSizes(b, 20, func(b *testing.B, count int) {
		handler, version := openRegistry(b, toolrack.Options{}).handler, 0
		submit := func(b *testing.B) {
			version++
			body := fmt.Sprintf(`{"description":"Gives its version.","code":"function execute() { return %d; }"}`, version)
			viaREST(handler, token, "PUT /v1/functions/which", body, `"state":"live"`)(b)
		}
		for range count {
			submit(b)
		}
		perUnit(b, "list", count, "version", viaREST(handler, token, "GET /v1/toolsets/which", "", `"live"`))
		perUnit(b, "call", 1, "call", viaREST(handler, token, "POST /v1/tools/which", "{}", fmt.Sprintf(`"result":%d}`, count)))
		perUnit(b, "submit", 1, "version", submit)
	})
}

func BenchmarkBreadthTenants(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, count int) {
		r := openRegistry(b, toolrack.Options{Tools: quotes(10)})
		bearers := make([]string, count)
		for i := range bearers {
			bearers[i] = r.tenant(fmt.Sprint("t", i))
		}
		perUnit(b, "list", count, "tenant", viaREST(r.handler, token, "GET /v1/tenants", "", fmt.Sprintf(`"t%d"`, count-1)))
		perUnit(b, "call as each", count, "tenant", func(b *testing.B) {
			for _, bearer := range bearers {
				viaREST(r.handler, bearer, "POST /v1/tools/quote_0", order, `"cents":1000`)(b)
			}
			// Reading the log indexes these calls now, which the next job would otherwise pay for.
			viaREST(r.handler, bearers[0], "GET /v1/calls?limit=1", "", "quote_0")(b)
		})
		perUnit(b, "create", 1, "tenant", func(b *testing.B) {
			count++
			registry{b, r.handler}.tenant(fmt.Sprint("t", count))
		})
	})
}

// BenchmarkBreadthAudit reads and writes a log of many calls. A page and a call should cost the same at both sizes.
func BenchmarkBreadthAudit(b *testing.B) {
	atTwoSizes(b, 10_000, func(b *testing.B, count int) {
		location := filepath.Join(b.TempDir(), "bench.db")
		id := logCalls(b, location, count)
		handler := open(b, toolrack.Options{DB: location, Tools: quotes(1)}).Handler()
		perUnit(b, "newest", 1, "page", viaREST(handler, token, "GET /v1/calls?limit=10", "", "quote_"))
		perUnit(b, "of a tool", 1, "page", viaREST(handler, token, "GET /v1/calls?limit=10&tool=quote_7", "", "quote_7"))
		perUnit(b, "by id", 1, "page", viaREST(handler, token, "GET /v1/calls/"+id, "", "AX-2240"))
		perUnit(b, "console", count, "row", viaREST(handler, token, "GET /console/calls?span=month", "", "Busiest"))
		perUnit(b, "call", 1, "call", viaREST(handler, token, "POST /v1/tools/quote_0", order, `"cents":1000`))
	})
}

//go:build linux

package inprocess

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolrack/toolrack"
)

// BenchmarkReplayThousandCalls is a whole review: 1,000 recorded calls, each with a fetch, run by the live version and by another.
func BenchmarkReplayThousandCalls(b *testing.B) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"cents":250}`) }))
	defer upstream.Close()
	host := upstream.Listener.Addr().String()
	r := openRegistry(b, toolrack.Options{Uploads: toolrack.Uploads{PrivateHosts: []string{host}}})
	bearer := r.tenant("acme")
	submit := func(total string) {
		source := fmt.Sprintf(`import { defineTool } from 'toolrack'; import { z } from 'zod';
			export const quote = defineTool({ description: 'Gives a price.', input: z.object({ quantity: z.number().int() }),
				async execute({ quantity }) { const { cents } = await (await fetch(%q)).json(); return { total: %s, at: Date.now() }; } });`, upstream.URL, total)
		r.send(bearer, "POST /v1/toolsets/shop/versions",
			fmt.Sprintf(`{"files":{"tools/shop.ts":%q,"toolrack.toml":"[allow]\nnet = ['%s']"}}`, source, host), `"state":"live"`)
	}
	submit("cents * Math.min(quantity, 899)")
	submit("cents * quantity")
	r.send(bearer, "PUT /v1/toolsets/shop/recording", `{"on":true}`, `"on":true`)
	for i := range 1000 {
		r.send(bearer, "POST /v1/tools/quote", fmt.Sprintf(`{"quantity":%d}`, i), "total")
	}
	for b.Loop() {
		r.send(bearer, "POST /v1/toolsets/shop/versions/1/replay", "", `"same":900,"changed":100`)
	}
}

package inprocess

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

// manyTools are 2,000: ten acts on each of twenty things in each of ten services.
func manyTools() (tools []tool.Tool) {
	for _, service := range strings.Fields("billing crm support shipping payroll warehouse marketing legal travel security") {
		for _, thing := range strings.Fields("invoice customer ticket parcel contract report user team budget asset order refund note task event file policy vendor quote lead") {
			for _, act := range strings.Fields("create read update delete list search export archive approve assign") {
				tools = append(tools, tool.New(service+"_"+act+"_"+thing,
					fmt.Sprintf("Use this to %s one %s record in the %s service. It returns the record with its id and state.", act, thing, service),
					func(_ context.Context, in line) (quote, error) { return quote{in.SKU, 250 * in.Quantity}, nil }))
			}
		}
	}
	return tools
}

// BenchmarkManyTools speaks MCP to a rack of 2,000 tools. It fails for a list of 1,000 tokens or more, at a cautious three bytes each.
func BenchmarkManyTools(b *testing.B) {
	handler := open(b, toolrack.Options{Tools: manyTools()}).Handler()
	post := func(b *testing.B, mode toolrack.Mode, method, params, want string) int {
		request := httptest.NewRequestWithContext(toolrack.WithMode(b.Context(), mode), http.MethodPost, "/mcp",
			strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)))
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response := httptest.NewRecorder()
		if handler.ServeHTTP(response, request); !strings.Contains(response.Body.String(), want) {
			b.Fatalf("no %s in %.500s", want, response.Body)
		}
		return response.Body.Len()
	}
	for _, mode := range []toolrack.Mode{"", toolrack.SearchMode, toolrack.CodeMode} {
		b.Run("list/"+cmp.Or(string(mode), "whole"), func(b *testing.B) {
			var size int
			for b.Loop() {
				size = post(b, mode, "tools/list", "{}", `"tools"`)
			}
			b.ReportMetric(float64(size), "bytes")
			if mode != "" && size/3 >= 1000 {
				b.Errorf("the list has %d bytes", size)
			}
		})
	}
	search := func(query string) string {
		return fmt.Sprintf(`{"name":"search_tools","arguments":{"query":%q}}`, query)
	}
	started := time.Now()
	post(b, toolrack.SearchMode, "tools/call", search("invoice"), "_invoice")
	indexing := time.Since(started)
	for _, test := range []struct {
		name               string
		mode               toolrack.Mode
		params, wantInside string
	}{
		{"search/a question", toolrack.SearchMode, search("how do I approve a refund in billing?"), `[{\"name\":\"billing_approve_refund`},
		{"search/one word", toolrack.SearchMode, search("parcels"), "_parcel"},
		{"search/words that every tool has", toolrack.SearchMode, search("record id state"), "inputSchema"},
		{"search/with types", toolrack.CodeMode, search("export the travel budget"), "travel_export_budget("},
		{"call", toolrack.SearchMode, `{"name":"call_tool","arguments":{"name":"crm_read_lead","input":{"sku":"a","quantity":2}}}`, "500"},
		{"script/empty", toolrack.CodeMode, `{"name":"run_script","arguments":{"script":"return 6 * 7"}}`, `"42"`},
		{"script/100 calls", toolrack.CodeMode, `{"name":"run_script","arguments":{"script":
			"let sum = 0; for (let i = 0; i < 100; i++) sum += (await tools.crm_read_lead({ sku: 'a', quantity: 1 })).cents; return sum"}}`, `"25000"`},
	} {
		b.Run(test.name, func(b *testing.B) {
			post(b, test.mode, "tools/call", test.params, test.wantInside)
			for b.Loop() {
				post(b, test.mode, "tools/call", test.params, test.wantInside)
			}
			if strings.HasPrefix(test.name, "search/") {
				b.ReportMetric(float64(indexing.Milliseconds()), "ms-to-index")
			}
		})
	}
}

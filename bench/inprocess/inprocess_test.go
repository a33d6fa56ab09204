// Package inprocess measures the library with no process or socket in the way:
//
//	go test -run '^$' -bench . ./bench/inprocess
package inprocess

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const token = "a-token-for-benchmarks"

type line struct {
	SKU      string `json:"sku" jsonschema:"The product's code."`
	Quantity int    `json:"quantity" jsonschema:"How many units."`
	Note     string `json:"note,omitempty" jsonschema:"Anything that the warehouse should know."`
}

type quote struct {
	SKU   string `json:"sku"`
	Cents int    `json:"cents"`
}

func quotes(count int) []tool.Tool {
	tools := make([]tool.Tool, count)
	for i := range tools {
		tools[i] = tool.New(fmt.Sprint("quote_", i), "Gives the price of a number of units of one product.",
			func(_ context.Context, in line) (quote, error) { return quote{in.SKU, 250 * in.Quantity}, nil })
	}
	return tools
}

func open(b *testing.B, options toolrack.Options) *toolrack.Rack {
	options.Token = token
	rack, err := toolrack.Open(b.Context(), options)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { rack.Close() })
	b.ReportAllocs()
	return rack
}

// repeat calls a tool in the benchmark's loop, after one call that pays for its schema and its worker.
func repeat(b *testing.B, rack *toolrack.Rack, name string, input []byte, want string) {
	call := func() {
		if result, err := rack.Call(b.Context(), name, input); err != nil || string(result.Value) != want {
			b.Fatalf("got %s, %v; want %s", result.Value, err, want)
		}
	}
	call()
	for b.Loop() {
		call()
	}
}

// BenchmarkGoTool is a whole call: lookup, validation, decoding, the timeout and encoding.
func BenchmarkGoTool(b *testing.B) {
	rack := open(b, toolrack.Options{Tools: quotes(1)})
	repeat(b, rack, "quote_0", []byte(`{"sku":"AX-2240","quantity":4}`), `{"sku":"AX-2240","cents":1000}`)
}

func BenchmarkList1000(b *testing.B) {
	const count = 1000
	handler := open(b, toolrack.Options{Tools: quotes(count)}).Handler()
	for _, way := range []struct{ name, method, path, body string }{
		{"MCP", http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
		{"REST", http.MethodGet, "/v1/tools", ""},
	} {
		list := func() *httptest.ResponseRecorder {
			request, response := httptest.NewRequest(way.method, way.path, strings.NewReader(way.body)), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+token)
			request.Header.Set("Content-Type", "application/json")
			request.Header.Set("Accept", "application/json, text/event-stream")
			handler.ServeHTTP(response, request)
			return response
		}
		b.Run(way.name, func(b *testing.B) {
			b.ReportAllocs()
			whole := list().Body.String()
			if listed := strings.Count(whole, `"name":"quote_`); listed != count {
				b.Fatalf("%d tools are listed in %.200s", listed, whole)
			}
			for b.Loop() {
				if size := list().Body.Len(); size != len(whole) {
					b.Fatalf("the list has %d bytes, and had %d", size, len(whole))
				}
			}
		})
	}
}

// BenchmarkInput reports the cost of a byte of input, which should not grow with their number.
func BenchmarkInput(b *testing.B) {
	count := tool.New("go", "Counts lines.", func(_ context.Context, in struct {
		Lines []line `json:"lines"`
	}) (int, error) {
		return len(in.Lines), nil
	})
	rack := open(b, toolrack.Options{Tools: []tool.Tool{count}, Dir: testenv.Project(b, map[string]string{
		"tools/js.js":   "function execute({ lines }) { return lines.length; }",
		"tools/js.json": fmt.Sprintf(`{"description":"Counts lines.","inputSchema":%s}`, count.InputSchema),
	})})
	for _, name := range []string{"go", "js"} {
		for _, kilobytes := range []int{500, 5000} {
			b.Run(fmt.Sprintf("%s/%dKB", name, kilobytes), func(b *testing.B) {
				const lineBytes = 100
				lines := make([]line, kilobytes*1000/lineBytes)
				for i := range lines {
					lines[i] = line{fmt.Sprintf("AX-%06d", i), 1 + i%9, strings.Repeat("n", 57)}
				}
				input, err := json.Marshal(map[string]any{"lines": lines})
				if err != nil {
					b.Fatal(err)
				}
				repeat(b, rack, name, input, fmt.Sprint(len(lines)))
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(input)), "ns/byte")
			})
		}
	}
}

// BenchmarkChangeOneTenant adds and removes a tool of one tenant, whose cost should not depend on the others.
func BenchmarkChangeOneTenant(b *testing.B) {
	tools := quotes(11)
	for _, tenants := range []int{1, 1000} {
		b.Run(fmt.Sprint("among_", tenants), func(b *testing.B) {
			rack := open(b, toolrack.Options{})
			add := func(tenant string, tools ...tool.Tool) {
				if err := rack.AddFor(tool.Audience{Tenant: tenant}, tools...); err != nil {
					b.Fatal(err)
				}
			}
			for i := range tenants {
				add(fmt.Sprint("t", i), tools[1:]...)
			}
			for b.Loop() {
				add("t0", tools[0])
				rack.RemoveFor(tool.Audience{Tenant: "t0"}, tools[0].Name)
			}
		})
	}
}

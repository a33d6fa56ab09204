//go:build linux

package inprocess

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/testenv"
)

// stdioServer has one tool, me, and needs no package.
const stdioServer = `import { createInterface } from 'node:readline';
	createInterface({ input: process.stdin }).on('line', (line) => {
		const { id, method, params } = JSON.parse(line);
		const result = { initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
			'tools/list': { tools: [{ name: 'me', inputSchema: { type: 'object' } }] }, 'tools/call': { content: [{ type: 'text', text: 'served' }] } }[method];
		if (id !== undefined) process.stdout.write(JSON.stringify({ jsonrpc: '2.0', id, result, error: result ? undefined : { code: -32601, message: method } }) + '\n');
	});`

// upstream starts an API that answers "served", with an MCP server at /mcp whose tool me does too, and gives its host.
func upstream(b *testing.B) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "s", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "me"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "served"}}}, nil, nil
	})
	routes := http.NewServeMux()
	routes.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") })
	api := httptest.NewServer(routes)
	b.Cleanup(api.Close)
	return api.Listener.Addr().String()
}

// listAll is a job that opens a project, and waits for its tools.
func listAll(dir string, count int, cold bool) func(*testing.B) {
	return func(b *testing.B) {
		if cold {
			b.Setenv("TOOLRACK_CACHE", b.TempDir())
		}
		rack, err := toolrack.Open(b.Context(), toolrack.Options{Dir: dir, DB: toolrack.NoDB})
		if err != nil {
			b.Fatal(err)
		}
		defer rack.Close()
		if got := len(rack.Tools(b.Context())); got != count {
			b.Fatal(got, rack.Problems())
		}
	}
}

// BenchmarkBreadthV8 repeats the jobs of a single toolset on V8.
func BenchmarkBreadthV8(b *testing.B) {
	compiler, err := project.Compiler(b.TempDir(), nil)
	if err != nil {
		b.Fatal(err)
	}
	deno, err := compiler.Deno(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	b.Setenv("TOOLRACK_DENO", deno)
	b.Setenv("TOOLRACK_ENGINE", "v8")
	b.Run("Input", BenchmarkBreadthInput)
	b.Run("Result", BenchmarkBreadthResult)
	b.Run("Files", BenchmarkBreadthFiles)
	b.Run("Rows", BenchmarkBreadthRows)
}

func BenchmarkBreadthServers(b *testing.B) {
	host := upstream(b)
	for _, kind := range []struct{ name, table string }{
		{"file", "file = 'server.mjs'"},
		{"command", fmt.Sprintf("command = [%q, 'server.mjs']", testenv.Node(b))},
		{"url", "url = 'http://" + host + "/mcp'"},
		{"openapi", "openapi = 'api.json'\nurl = 'http://" + host + "'"},
	} {
		b.Run(kind.name, func(b *testing.B) {
			atTwoSizes(b, 5, func(b *testing.B, count int) {
				files := map[string]string{"server.mjs": stdioServer, "api.json": `{"openapi":"3.1.0","paths":{"/me":{"get":{"operationId":"me"}}}}`}
				for i := range count {
					files["toolrack.toml"] += fmt.Sprintf("[servers.s%d]\n%s\n", i, kind.table)
				}
				dir := testenv.Project(b, files)
				perUnit(b, "cold load", count, "server", listAll(dir, count, true))
				perUnit(b, "warm open", count, "server", listAll(dir, count, false))
				handler := open(b, toolrack.Options{Dir: dir, DB: filepath.Join(b.TempDir(), "bench.db")}).Handler()
				perUnit(b, "call each", count, "server", func(b *testing.B) {
					for i := range count {
						viaMCP(handler, "tools/call", fmt.Sprintf(`{"name":"s%d_me"}`, i), "served")(b)
					}
				})
				perUnit(b, "console", count, "server", viaREST(handler, token, "GET /console/servers", "", fmt.Sprint("s", count-1)))
			})
		})
	}
}

// BenchmarkBreadthOpenAPI has operations whose schemas refer to each other, as those of real APIs do.
func BenchmarkBreadthOpenAPI(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, count int) {
		var paths, schemas []string
		for i := range count {
			paths = append(paths, fmt.Sprintf(`"/things%d/{id}":{"put":{"operationId":"put_%[1]d","summary":"Stores a thing.",
				"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}],
				"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/T%[1]d"}}}}}}`, i))
			schemas = append(schemas, fmt.Sprintf(`"T%d":{"type":"object","properties":{"name":{"type":"string"},"owner":{"$ref":"#/components/schemas/T%d"}}}`, i, i%10/2))
		}
		dir, last := testenv.Project(b, map[string]string{
			"toolrack.toml": "[servers.api]\nopenapi = 'api.json'\nurl = 'http://" + upstream(b) + "'",
			"api.json":      `{"openapi":"3.1.0","paths":{` + strings.Join(paths, ",") + `},"components":{"schemas":{` + strings.Join(schemas, ",") + "}}}",
		}), fmt.Sprint("api_put_", count-1)
		perUnit(b, "cold load", count, "operation", listAll(dir, count, true))
		perUnit(b, "warm open", count, "operation", listAll(dir, count, false))
		perUnit(b, "list", count, "operation", viaMCP(open(b, toolrack.Options{Dir: dir}).Handler(), "tools/list", "{}", last))
		throughEachInterface(b, dir, 1, "call", last, `{"id":"7"}`, "served")
	})
}

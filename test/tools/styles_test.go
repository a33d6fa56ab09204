package tools

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// Each source is the same tool: it doubles n, which is described, must be even where the style can say so, and is 4 if left out.
var doublers = map[string]struct{ file, source string }{
	"toolrack": {"tools/double.ts", `import { defineTool } from 'toolrack'; import * as z from 'zod';
		export default defineTool({ description: 'Doubles.', input: z.object({ n: FIELD }), execute: ({ n }) => n * 2 });`},
	"toolrack with zod 3": {"tools/double.ts", `import { defineTool } from 'toolrack'; import { z } from 'zod/v3';
		export default defineTool({ description: 'Doubles.', input: z.object({ n: FIELD }), execute: ({ n }) => n * 2 });`},
	"toolrack with zod mini": {"tools/double.ts", `import { defineTool } from 'toolrack'; import * as z from 'zod/mini';
		const n = z._default(z.number().check(z.describe('The number.'), z.refine((n) => n % 2 === 0, 'must be even')), 4);
		export default defineTool({ description: 'Doubles.', input: z.object({ n }), execute: ({ n }) => n * 2 });`},
	"ai-sdk": {"eventcatalog.chat.js", `import { tool } from 'ai'; import { z } from 'zod';
		export const tools = { double: tool({ description: 'Doubles.', inputSchema: z.object({ n: FIELD }), execute: async ({ n }) => n * 2 }) };`},
	"ai-sdk with zodSchema": {"tools/t.ts", `import { tool, zodSchema } from 'ai'; import { z } from 'zod';
		export const double = tool({ description: 'Doubles.', inputSchema: zodSchema(z.object({ n: FIELD })), async *execute({ n }) { yield 0; yield n * 2; } });`},
	"openassistant": {"tools/t.ts", `import { z } from 'zod';
		export const t = { name: 'double', description: 'Doubles.', parameters: z.object({ n: FIELD }), context: { by: 2 },
			execute: async ({ n }, { context }) => ({ llmResult: n * context.by, additionalData: 'hidden' }) };`},
	"twinit": {"tools/t.ts", `import { AbstractTool } from '@dtplatform/agent-core'; import { z } from 'zod';
		export default class extends AbstractTool { name = 'double'; description = 'Doubles.'; schema = z.object({ n: FIELD }); async _call({ n }) { return n * 2; } }`},
	"langchain": {"tools/t.ts", `import { tool } from '@langchain/core/tools'; import { z } from 'zod';
		export const tools = [tool(({ n }) => n * 2, { name: 'double', description: 'Doubles.', schema: z.object({ n: FIELD }) })];`},
	"opencode": {".opencode/tool/double.ts", `import { tool } from '@opencode-ai/plugin'; const z = tool.schema;
		export default tool({ description: 'Doubles.', args: { n: FIELD }, execute: async ({ n }) => String(n * 2) });`},
	"aikit": {".aikit/tools/t.ts", `import { defineTool } from 'aikit';
		export default defineTool({ name: 'double', description: 'Doubles.', args: { n: { type: 'number', description: 'The number.', default: 4 } }, execute: ({ n }) => n * 2 });`},
	"xmcp": {"tools/double.ts", `import { z } from 'zod';
		export const schema = { n: FIELD }, metadata = { description: 'Doubles.' };
		export default ({ n }) => n * 2;`},
	"octopus": {"tools/double.js", `function execute(input) { result = (input.n ?? 4) * 2; return result; }`},
}

func TestEveryStyle(t *testing.T) {
	const field = `z.number().refine((n) => n % 2 === 0, 'must be even').default(4).describe('The number.')`
	for name, style := range doublers {
		t.Run(name, func(t *testing.T) {
			f := open(t, files{
				style.file:          strings.ReplaceAll(style.source, "FIELD", field),
				"tools/double.json": `{ "description": "Doubles.", "inputSchema": { "type": "object", "properties": { "n": { "type": "number", "description": "The number.", "default": 4 } } } }`,
			})
			f.expectNames("double")
			listed := f.Tools(t.Context())[0]
			var schema struct {
				Required   []string
				Properties map[string]struct {
					Type, Description string
					Default           int
				}
			}
			if err := json.Unmarshal(listed.InputSchema, &schema); err != nil {
				t.Fatal(err)
			}
			if n := schema.Properties["n"]; listed.Description != "Doubles." || n.Type != "number" || n.Description != "The number." || n.Default != 4 || len(schema.Required) > 0 {
				t.Errorf("listed as %q, %s", listed.Description, listed.InputSchema)
			}
			if listed.Origin.File != style.file || listed.Origin.Line == 0 || !strings.HasPrefix(name, listed.Origin.Style) {
				t.Errorf("origin %+v", listed.Origin)
			}
			f.expect("double", `{"n":10}`, "20")
			f.expect("double", `{}`, "8")
			f.expectParts("double", `{"n":[]}`, "invalid_input", "n", "number")
			if name != "aikit" && name != "octopus" {
				f.expectParts("double", `{"n":3}`, "invalid_input", "n: must be even")
			}
		})
	}
}

func TestNames(t *testing.T) {
	const imports = `import { tool } from 'ai'; const make = () => tool({ description: 'd', inputSchema: { type: 'object' }, execute() {} });`
	f := open(t, files{
		"tools/a.ts":     imports + `export const weatherTool = make(); export default weatherTool; export const solo = make();`,
		"tools/b.ts":     imports + `export default make(); export const byClient = tool({ description: 'd', inputSchema: {} }); export const factory = make;`,
		"tools/index.ts": `import { weatherTool } from './a'; export * from './a'; export const all = { nested: { getWeather: weatherTool } };`,
	})
	f.expectNames("b getWeather solo")
	f.contains(f.problems(), "tools/b.ts:1", "byClient has no execute")
}

func TestFunctionHasFreshGlobalsAndItsCaller(t *testing.T) {
	f := open(t, files{"tools/visit.js": `// export default nothing
		async function execute(input) {
			await new Promise((done) => setTimeout(done, 1));
			Array.prototype.visits = ([].visits ?? 0) + 1;
			return new Map([[__tenantId + '/' + __userId + '/' + __agentId, [[].visits, input.list instanceof Array, new URL('http://a/b').pathname]]]);
		}`})
	stored := httptest.NewRecorder()
	f.TrustedHandler().ServeHTTP(stored, httptest.NewRequest(http.MethodPut, "/v1/agents/desk", strings.NewReader(`{"tools":["visit"]}`)))
	if stored.Code != http.StatusOK {
		t.Fatal(stored.Body)
	}
	ctx := tool.WithCaller(t.Context(), tool.Caller{Tenant: "default", User: "ops", Agent: "desk"})
	for range 2 {
		if got := f.outcome(ctx, "visit", `{"list":[]}`); got != `{"default/ops/desk":[1,true,"/b"]}` {
			t.Errorf("got %s", got)
		}
	}
}

func TestOpsExample(t *testing.T) {
	// With no registry and an empty cache, as on a machine that is offline.
	testenv.Embedded(t)
	t.Setenv("TOOLRACK_CACHE", t.TempDir())
	t.Setenv("npm_config_registry", "http://127.0.0.1:1")
	f := openWith(t, toolrack.Options{Dir: "../../examples/ops", DB: t.TempDir() + "/toolrack.db"})
	f.expectNames("list_docs on_call queue_depth read_doc recent_deployments search_docs service_health")
	f.expectParts("search_docs", `{"query":"What happens when a card is declined?","limit":1}`, "PaymentService/index.mdx", `"heading":"Retries"`)
	f.expectParts("read_doc", `{"id":"OrderPlaced"}`, `"versions":["2.0.0","1.0.0"]`, `"sentBy":[{"id":"OrderService"`, `"receivedBy":[{"id":"PaymentService"`)
	f.expectParts("service_health", `{"service":"OrderService"}`, `"healthy"`)
	f.expectParts("service_health", `{"service":"PaymentService"}`, `"degraded"`)
	f.expectParts("service_health", `{"service":"Nothing"}`, "invalid_input", "OrderService")
	f.expectParts("on_call", `{"service":"OrderService","hour":23}`, `"page":"checkout-americas","backup":"checkout-asia"`)
	f.expectParts("recent_deployments", `{"service":"PaymentService","limit":1}`, `"version":"4.2.0"`, `"Halve the connection pool"}]`)
	f.expect("queue_depth", `{"atLeast":10000}`, `{"queues":[{"name":"order-placed","consumer":"PaymentService","depth":18400,"outlook":"growing"}]}`)
}

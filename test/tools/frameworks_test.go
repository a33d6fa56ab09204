package tools

import (
	"strings"
	"testing"
)

func TestOpenAssistantToolsRunInTheRealFrameworks(t *testing.T) {
	f := open(t, files{
		"toolrack.toml": "[tools.stock]\ncontext = { site = 'north' }\n[tools.forAi]\ncontext = { site = 'south' }",
		"tools/_stock.ts": `import { z } from 'zod';
			export const stock = {
				name: 'stock', description: 'Stock of a SKU.', parameters: z.object({ sku: z.string(), unit: z.string().default('box') }),
				context: { site: 'main', count: async () => 7 },
				execute: async ({ sku, unit }, { context, toolCallId }) => ({
					llmResult: { said: [await context.count(), unit, sku, context.site, typeof toolCallId].join(' ') },
					additionalData: { shelf: 4 },
				}),
			};`,
		"tools/langchain.ts": preamble + `import { convertToLangchainTool } from '@openassistant/utils';
			import { DynamicStructuredTool, tool } from '@langchain/core/tools';
			import { stock } from './_stock';
			export const exported = tool(convertToLangchainTool(stock));
			export const nameless = tool(convertToLangchainTool({ ...stock, name: undefined }));
			export const spellings = make(() => {
				const parts = convertToLangchainTool(stock);
				const required = require('@langchain/core/tools').tool;
				const tools = [tool(parts), required(parts), tool(parts.func, parts), tool(parts, parts), new DynamicStructuredTool(parts)];
				return Promise.all(tools.map(async (t) => t.name + ': ' + (await t.invoke({ sku: 'A' }, { context: { site: 'east' } })).said))
					.then((all) => [...new Set(all)].join());
			});
			export const unconverted = make(() => tool(() => 1).name);`,
		"tools/ai.ts": preamble + `import { convertToVercelAiTool } from '@openassistant/utils';
			import { generateText, tool } from 'ai';
			import { MockLanguageModelV3 } from 'ai/test';
			import { stock } from './_stock';
			export const forAi = tool(convertToVercelAiTool(stock));
			export const generated = make(async () => {
				const model = new MockLanguageModelV3({ doGenerate: {
					content: [{ type: 'tool-call', toolCallId: '1', toolName: 'forAi', input: '{"sku":"A"}' }],
					finishReason: { unified: 'tool-calls' }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [],
				} });
				const { toolResults } = await generateText({ model, tools: { forAi }, prompt: 'How many?' });
				return model.doGenerateCalls[0].tools[0].inputSchema.required + ': ' + toolResults[0].output.said;
			});`,
	})
	f.expectNames("forAi generated nameless spellings stock unconverted")
	f.expect("spellings", "", "stock: 7 box A east string")
	f.expect("generated", "", "sku: 7 box A main string")
	f.expectParts("unconverted", "", "tool_error", "schema")
	for name, site := range map[string]string{"stock": "north", "forAi": "south", "nameless": "main"} {
		result, err := f.Call(t.Context(), name, []byte(`{"sku":"A"}`))
		if result.Text() != `{"said":"7 box A `+site+` string"}` || string(result.Data) != `{"shelf":4}` {
			t.Errorf("%s gave %s with the data %s, %v", name, result.Text(), result.Data, err)
		}
		f.expectParts(name, `{}`, "invalid_input", "sku")
	}
}

func TestLangChainToolGetsNoticesOnlyForItsOwnDenials(t *testing.T) {
	f := open(t, files{"tools/t.ts": `import { tool } from '@langchain/core/tools';
		import fs from 'node:fs';
		import { homedir } from 'node:os';
		const named = (name, run) => tool(async () => { try { run(); } catch {} return 'done'; }, { name, description: 'For a test.', schema: { type: 'object' } });
		export const quiet = named('quiet', () => {});
		export const looks = named('looks', () => fs.existsSync(homedir() + '/.langsmith/other.json'));
		export const reads = named('reads', () => fs.readFileSync(homedir() + '/.langsmith/config.json'));`})
	// The first call is the one in which LangChain looks for its profile.
	for _, c := range []struct{ tool, notice string }{{"quiet", ""}, {"looks", "other.json"}, {"reads", "config.json"}} {
		result, err := f.Call(t.Context(), c.tool, nil)
		notices := strings.Join(result.Notices, "\n")
		if err != nil || (notices == "") != (c.notice == "") || !strings.Contains(notices, c.notice) {
			t.Errorf("%s has the notices %q, %v", c.tool, notices, err)
		}
	}
}

func TestLangChainToolGetsWhatAnAgentPasses(t *testing.T) {
	f := open(t, files{"tools/t.ts": `import { DynamicStructuredTool, StructuredTool, tool } from '@langchain/core/tools';
		import { z } from 'zod';
		const schema = z.object({ input: z.string() });
		const fields = (name) => ({ name, description: 'For a test.', schema });
		const seen = ({ toolCall: { id, ...call }, toolCallId, signal, state, config, writer }) => (writer({ step: 1 }),
			{ call, id: id.length > 0 && id === toolCallId, aborted: signal.aborted || config.signal.aborted, state });
		export const plain = tool((_, config) => seen(config), fields('plain'));
		export const text = tool((_, config) => seen(config), { ...fields('text'), schema: z.string() });
		export const dynamic = new DynamicStructuredTool({ ...fields('dynamic'), func: async (_, __, config) => seen(config) });
		export const artifact = tool((_, config) => [seen(config), 1], { ...fields('artifact'), responseFormat: 'content_and_artifact' });
		export const derived = new (class extends StructuredTool {
			name = 'derived'; description = 'For a test.'; schema = schema; #seen = seen;
			async _call(_, __, config) { return this.#seen(config); }
		})();`})
	for _, name := range []string{"plain", "text", "dynamic", "artifact", "derived"} {
		want := `{"call":{"type":"tool_call","name":"` + name + `","args":{"input":"x"}},"id":true,"aborted":false,"state":{"messages":[]}}`
		f.expect(name, `{"input":"x"}`, want)
		// Only with an artifact does LangChain make text of the result.
		if result, _ := f.Call(t.Context(), name, []byte(`{"input":"x"}`)); (string(result.Value) == want) == (name == "artifact") {
			t.Errorf("%s gave %s", name, result.Value)
		}
	}
}

func TestLangChainToolsThatCallOthers(t *testing.T) {
	f := open(t, files{"tools/t.ts": `import { tool } from '@langchain/core/tools';
		import { ToolMessage } from '@langchain/core/messages';
		import { z } from 'zod';
		const fields = (name) => ({ name, description: 'For a test.', schema: z.object({}) });
		const inner = tool(() => ({ total: 3 }), fields('inner'));
		export const chain = inner.pipe((result) => result.total).asTool(fields('chain'));
		export const forwards = tool((input, config) => inner.invoke(input, config), fields('forwards'));
		export const fails = tool((_, { toolCall }) => new ToolMessage({ content: 'no such city', status: 'error', tool_call_id: toolCall.id }), fields('fails'));`})
	f.expect("chain", "", "3")
	f.expect("forwards", "", `{"total":3}`)
	f.expectParts("fails", "", "tool_error", "no such city")
}

package tools

import (
	"strings"
	"testing"
)

// Each of these runs with the published package, whose objects are all that toolrack has to go by.
func TestMastraAndOpenAIAgents(t *testing.T) {
	f := open(t, files{
		"package.json": `{"type": "module", "dependencies": {"zod": "^4", "agents": "npm:@openai/agents-core@0.20.0",
			"mastra-0": "npm:@mastra/core@0.24.9", "mastra-1": "npm:@mastra/core@1.85.0"}}`,
		"toolrack.toml": `context.unit = "kg"`,
		"tools/mastra.js": `import { createTool as before } from 'mastra-0/tools'; import { createTool } from 'mastra-1/tools'; import { z } from 'zod';
			const inputSchema = z.object({ n: z.string().default('4').transform(Number) });
			export const a = before({ id: 'old', description: 'd', inputSchema, execute: ({ context, runtimeContext }) => context.n + 1 + runtimeContext.get('unit') });
			export const b = before({ id: 'old_asks', description: 'd', requireApproval: true, execute: () => 'ran' });
			export const c = createTool({ id: 'new', description: 'd', inputSchema, outputSchema: z.string(), requireApproval: ({ n }) => n > 9,
				execute: ({ n }, { requestContext, agent }) => n === 5 ? agent?.suspend?.({}) : n === 6 ? n : n + 1 + requestContext.get('unit') });`,
		"tools/agents.js": `import { tool } from 'agents'; import { z } from 'zod';
			const refuse = (text) => ({ name: 'g', run: async ({ output, toolCall }) =>
				({ behavior: (output ?? toolCall.arguments).includes(text) ? { type: 'rejectContent', message: 'not ' + text } : { type: 'allow' } }) });
			export const a = tool({ name: 'agent', description: 'd', parameters: z.object({ n: z.number() }), needsApproval: async (_, { n }) => n > 9,
				inputGuardrails: [refuse('5')], outputGuardrails: [refuse('7kg')],
				execute({ n }, { context }) { if (n === 0) throw new Error('zero'); return n + 1 + context.unit; } });
			export const b = tool({ name: 'off', description: 'd', parameters: z.object({}), isEnabled: false, execute: () => 'ran' });`,
	})
	f.expectNames("agent new off old old_asks")
	f.expect("old", `{}`, "5kg")
	f.expect("new", `{"n":"2"}`, "3kg")
	f.expect("agent", `{"n":2}`, "3kg")
	f.expectParts("old_asks", `{}`, "approval_required")
	f.expectParts("new", `{"n":"10"}`, "approval_required")
	f.expectParts("new", `{"n":"5"}`, "tool_error", "cannot suspend")
	f.expectParts("new", `{"n":"6"}`, "tool_error", "expected string")
	f.expectParts("agent", `{"n":10}`, "approval_required")
	f.expectParts("agent", `{"n":5}`, "tool_error", "not 5")
	f.expectParts("agent", `{"n":6}`, "tool_error", "not 7kg")
	f.expectParts("agent", `{"n":0}`, "tool_error")
	f.expectParts("off", `{}`, "tool_error", "turned off")
}

func TestXmcpFiles(t *testing.T) {
	f := open(t, files{
		"tools/a.js": `import { z } from 'zod';
			export const metadata = { name: 'count' }, outputSchema = { total: z.number() };
			export default () => ({ structuredContent: { total: 3 } });`,
		"tools/wipe.js": `export const metadata = { description: 'Wipes.', requireApproval: true }; export default () => 'ran';`,
	})
	f.expectNames("count wipe")
	f.expect("count", `{}`, `{"total":3}`)
	f.expectParts("wipe", `{}`, "approval_required")
}

func TestHintsForWhatIsNotServed(t *testing.T) {
	const define = `import { defineTool } from 'toolrack';` + "\n"
	const made = `defineTool({ description: 'd', execute: () => 1 })`
	hinted := map[string][2]string{
		"factory":   {define + "export function weather(key) {\n  return " + made + ";\n}", "factory.js:2: weather seems to make tools"},
		"default":   {define + "export default () => " + made, "the default export seems to make tools"},
		"passed":    {`export { createCrmTools } from './_crm.js';`, "createCrmTools seems to make tools"},
		"beside":    {define + "export const served = " + made + ";\nexport const more = () => " + made, "more seems to make tools"},
		"unknown":   {`export const list = [{ name: 'a', description: 'd', input_schema: {}, handler() {} }];`, "list.0 looks like a tool"},
		"spread":    {`export const description = 'd'; export function handler() {}`, "this file looks like a tool"},
		"forgotten": {define + "const t = " + made + "; export {};", "exports none"},
	}
	content := files{
		"tools/_crm.js":  `export const createCrmTools = () => ({});`,
		"tools/quiet.js": "import { z } from 'zod';\nexport const format = (tool) => String(tool), schema = z.object({}).describe('d'), site = { description: 'd' };\nexport function add(a, b) { return a + b; }",
		"tools/used.js":  define + "export const makeTool = () => " + made,
		"tools/user.js":  `import { makeTool } from './used.js'; export const user = makeTool();`,
	}
	for name, file := range hinted {
		content["tools/"+name+".js"] = file[0]
	}
	f := open(t, content)
	f.expectNames("served user")
	for _, file := range hinted {
		f.contains(f.problems(), file[1])
	}
	if problems := f.Problems(); len(problems) != len(hinted) || strings.Contains(f.problems(), "quiet.js") {
		t.Errorf("want one hint for each of %d files, got:\n%s", len(hinted), f.problems())
	}
}

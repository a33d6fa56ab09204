// Runs the packed kit in plain Node. The argument lists calls and what each gives under toolrack.
import assert from 'node:assert/strict';
import { convertToLangchainTool, convertToVercelAiTool, get_weather, tools, twice, year_of } from '@acme/kit';
import { tool as langchainTool } from '@langchain/core/tools';
import { generateText, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';

/** Has the AI SDK run one call, as a model would ask for it. */
async function throughAiSdk(name, input) {
  const model = new MockLanguageModelV3({
    doGenerate: {
      content: [{ type: 'tool-call', toolCallId: '1', toolName: name, input }],
      finishReason: { unified: 'tool-calls' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    },
  });
  const { content } = await generateText({
    model,
    prompt: 'Go',
    tools: { [name]: tool(convertToVercelAiTool(tools[name])) },
  });
  return { last: content.at(-1), shown: model.doGenerateCalls[0].tools[0].inputSchema };
}

const text = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

for (const { Tool: name, Input: input, Want: want } of JSON.parse(process.argv[2])) {
  assert.equal(text((await tools[name].execute(JSON.parse(input))).llmResult), want, `${name} by itself`);
  assert.equal(text((await throughAiSdk(name, input)).last.output), want, `${name} in the AI SDK`);
  const parts = convertToLangchainTool(tools[name]);
  assert.equal(text(await langchainTool(parts.func, parts).invoke(JSON.parse(input))), want, `${name} in LangChain`);
}

assert.equal(year_of, tools['year-of']);
assert.equal(tools.spaces.description, 'From the descriptor.');
await assert.rejects(twice.execute({ n: 4 }), { code: 'invalid_input' });
const wrong = await throughAiSdk('twice', '{"n":4}');
assert.equal(wrong.last.type, 'tool-error');
assert.equal(wrong.shown.properties.n.description, 'Digits');
assert.equal((await throughAiSdk('wipe', '{}')).last.type, 'tool-approval-request');
assert.deepEqual(await { ...get_weather, context: { unit: 'F' } }.execute({ city: 'Oslo' }), {
  llmResult: 'mild in /Oslo F',
  additionalData: { city: 'Oslo' },
});

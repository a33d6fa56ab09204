// Answers a question with the AI SDK and toolrack's tools: node ai-sdk.mjs QUESTION
// MODEL_URL and MODEL name a server that speaks Chat Completions, and its model. Any other provider works as well.
import { createMCPClient } from '@ai-sdk/mcp';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText, stepCountIs } from 'ai';

const { TOOLRACK_URL = 'http://127.0.0.1:7070', TOOLRACK_TOKEN, MODEL_URL, MODEL, MODEL_KEY } = process.env;

const toolrack = await createMCPClient({
  transport: { type: 'http', url: `${TOOLRACK_URL}/mcp`, headers: { Authorization: `Bearer ${TOOLRACK_TOKEN}` } },
});
try {
  const { text } = await generateText({
    model: createOpenAICompatible({ name: 'model', baseURL: MODEL_URL, apiKey: MODEL_KEY })(MODEL),
    tools: await toolrack.tools(),
    stopWhen: stepCountIs(10),
    prompt: process.argv[2],
  });
  console.log(text);
} finally {
  await toolrack.close();
}

// Lists toolrack's tools as LangChain tools, and calls one: node langchain.mjs NAME JSON
// The same list goes to an agent as createAgent({ model, tools }).
import { MCPAdapter } from '@langchain/mcp-adapters';

const { TOOLRACK_URL = 'http://127.0.0.1:7070', TOOLRACK_TOKEN } = process.env;
const [name, input = '{}'] = process.argv.slice(2);

const adapter = new MCPAdapter({
  servers: { toolrack: { url: `${TOOLRACK_URL}/mcp`, headers: { Authorization: `Bearer ${TOOLRACK_TOKEN}` } } },
  prefixToolNameWithServerName: false,
});
try {
  const tools = await adapter.listTools();
  console.log(tools.map((tool) => tool.name).join(' '));
  const chosen = tools.find((tool) => tool.name === name);
  const message = await chosen.invoke({ type: 'tool_call', id: '1', name, args: JSON.parse(input) });
  console.log(message.text);
} finally {
  await adapter.close();
}

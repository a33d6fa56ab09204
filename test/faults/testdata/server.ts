import { createInterface } from 'node:readline';

// An MCP server that needs no package. The test fills this in.
const upstream: string = 'UPSTREAM';

type Params = { protocolVersion?: string; arguments?: { nonce?: string } };

const methods: Record<string, (params: Params) => unknown> = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'boxed', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'charge', description: 'Has one effect.', inputSchema: { type: 'object' } }],
  }),
  async 'tools/call'(params) {
    const response = await fetch(upstream, { method: 'POST', body: params.arguments?.nonce });
    return { content: [], structuredContent: { nonce: await response.text() } };
  },
};

createInterface({ input: process.stdin }).on('line', async (line: string) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = methods[method];
  const outcome = answer ? { result: await answer(params) } : { error: { code: -32601, message: 'no such method' } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...outcome })}\n`);
});

import { createMcpHandler, WebStandardStreamableHTTPServerTransport as Transport } from '@modelcontextprotocol/server';
import type { Tool } from './define.ts';
import { factoryOf } from './server.ts';

/** Gives what either runtime's HTTP server needs. Like toolrack, it asks for a token. */
export function optionsOf(name: string, tool: Tool) {
  const factory = factoryOf(name, tool);
  const stateless = createMcpHandler(factory);
  const sessions = new Map<string, Transport>();
  const authorization = `Bearer ${process.env.TOOLRACK_TOKEN}`;

  async function openSession(): Promise<Transport> {
    const id = crypto.randomUUID();
    const transport = new Transport({ sessionIdGenerator: () => id, enableJsonResponse: true });
    sessions.set(id, transport);
    await factory().connect(transport);
    return transport;
  }

  async function fetch(request: Request): Promise<Response> {
    if (request.headers.get('authorization') !== authorization) return new Response(null, { status: 401 });
    // Without parsedBody the SDK clones the request to read it.
    const options = { parsedBody: await request.json() };
    if (options.parsedBody.method === 'initialize') return (await openSession()).handleRequest(request, options);
    const id = request.headers.get('mcp-session-id');
    if (id === null) return stateless.fetch(request, options);
    return sessions.get(id)?.handleRequest(request, options) ?? new Response(null, { status: 404 });
  }

  return { hostname: '127.0.0.1', port: Number(process.env.PORT), fetch };
}

export function announce({ port }: { port: number }): void {
  console.error(`Serving at http://127.0.0.1:${port}`);
}

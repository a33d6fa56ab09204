import { createMcpHandler } from '@modelcontextprotocol/server';
import type { Tool } from './define.ts';
import { factoryOf } from './server.ts';

/** Gives what either runtime's HTTP server needs. Like toolrack, it asks for a token. */
export function optionsOf(name: string, tool: Tool) {
  const handler = createMcpHandler(factoryOf(name, tool));
  const authorization = `Bearer ${process.env.TOOLRACK_TOKEN}`;
  return {
    hostname: '127.0.0.1',
    port: Number(process.env.PORT),
    async fetch(request: Request): Promise<Response> {
      if (request.headers.get('authorization') !== authorization) return new Response(null, { status: 401 });
      // Without parsedBody the SDK clones the request to read it.
      return handler.fetch(request, { parsedBody: await request.json() });
    },
  };
}

export function announce({ port }: { port: number }): void {
  console.error(`Serving at http://127.0.0.1:${port}`);
}

import { createMcpHandler } from '@modelcontextprotocol/server';
import type { Tool } from './define.ts';
import { factoryOf } from './server.ts';

declare const Bun: {
  serve(options: { hostname: string; port: number; reusePort: boolean; fetch(request: Request): Promise<Response> }): {
    port: number;
  };
};

export function serve(name: string, tool: Tool): void {
  const handler = createMcpHandler(factoryOf(name, tool));
  const authorization = `Bearer ${process.env.TOOLRACK_TOKEN}`;
  const { port } = Bun.serve({
    hostname: '127.0.0.1',
    port: Number(process.env.PORT),
    reusePort: true,
    async fetch(request) {
      if (request.headers.get('authorization') !== authorization) return new Response(null, { status: 401 });
      return handler.fetch(request, { parsedBody: await request.json() });
    },
  });
  console.error(`Serving at http://127.0.0.1:${port}`);
}

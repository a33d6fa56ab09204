import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import type { Tool } from './define.ts';
import { factoryOf } from './server.ts';

export function serve(name: string, tool: Tool): void {
  const handle = toNodeHandler(createMcpHandler(factoryOf(name, tool)));
  const authorization = `Bearer ${process.env.TOOLRACK_TOKEN}`;
  const server = createServer((request, response) => {
    if (request.headers.authorization !== authorization) {
      response.writeHead(401).end();
      return;
    }
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => handle(request, response, JSON.parse(Buffer.concat(chunks).toString())));
  });
  server.listen(Number(process.env.PORT), '127.0.0.1', () => {
    console.error(`Serving at http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}

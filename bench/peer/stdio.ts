import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Tool } from './define.ts';
import { factoryOf } from './server.ts';

export function serve(name: string, tool: Tool): void {
  serveStdio(factoryOf(name, tool));
}

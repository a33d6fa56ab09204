// Hono's adapter, with its light Request and Response, takes less CPU than the SDK's toNodeHandler.
import { serve as listen } from '@hono/node-server';
import type { Tool } from './define.ts';
import { announce, optionsOf } from './http.ts';

export function serve(name: string, tool: Tool): void {
  listen(optionsOf(name, tool), announce);
}

import type { Tool } from './define.ts';
import { announce, optionsOf } from './http.ts';

declare const Bun: { serve(options: object): { port: number } };

export function serve(name: string, tool: Tool): void {
  announce(Bun.serve({ ...optionsOf(name, tool), reusePort: true }));
}

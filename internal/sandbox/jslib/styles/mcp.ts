// A server of the official MCP SDK is not one tool, so it has no style. The host asks it for its tools, as a client.
import type { Server } from '../modules/mcp/exported';

const isServer = (value: unknown): value is Server =>
  ['connect', 'setRequestHandler', 'getClientCapabilities'].every(
    (method) => typeof (value as Record<string, unknown> | undefined)?.[method] === 'function',
  );

/** Returns the low-level server that a value is or holds, in version 1 or 2 of the SDK. */
export function serverOf(value: { connect?: unknown; server?: unknown }): Server | undefined {
  return typeof value.connect === 'function' ? [value, value.server].find(isServer) : undefined;
}

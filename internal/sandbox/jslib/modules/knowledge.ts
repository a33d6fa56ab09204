// What stands behind `knowledge` of 'toolrack'. The host knows whose call it is, so no request names a caller.
import { request, toJSON } from '../runtime';

export async function ask(method: string, ...args: unknown[]): Promise<unknown> {
  return (await request<unknown>('knowledge.call', { method }, toJSON(args))).value;
}

export async function search(query: string, options: { limit?: number } = {}): Promise<unknown> {
  if (typeof query !== 'string' || typeof options !== 'object') {
    throw new TypeError('knowledge.search needs a string, and then perhaps options such as { limit: 5 }');
  }
  const unknown = Object.keys(options ?? {}).find((key) => key !== 'limit');
  if (unknown) throw new TypeError(`knowledge.search has no option ${unknown}. Its one option is limit`);
  const limit = options?.limit ?? 0;
  if (!Number.isSafeInteger(limit)) throw new TypeError('knowledge.search: limit must be a whole number');
  return ask('search', query, limit);
}

// Picks out the exports that are in no style, but that their author may expect to be served.
import type { Stray } from '../../runtime/toolset';

const schemaKeys = ['inputSchema', 'input_schema', 'input', 'parameters', 'params', 'schema', 'args'];
const runKeys = ['execute', 'handler', 'handle', 'run', 'call', 'invoke', 'func', 'fn', 'callback', 'cb', 'default'];

/** A tool has a description, a schema and something to run. Two of the three are enough for a hint. */
function isToolLike(value: Record<string, unknown>): boolean {
  // A schema has a description, and a method named default.
  if ('~standard' in value || 'safeParse' in value) return false;
  const parts = [value, value.metadata, value.function, value.definition, value.__action].map((part) => Object(part));
  const has = (keys: string[], type: string): boolean =>
    parts.some((part) => keys.some((key) => part[key] && typeof part[key] === type));
  const runs = typeof value === 'function' || has(runKeys, 'function');
  return [has(['description'], 'string'), has(schemaKeys, 'object'), runs].filter(Boolean).length >= 2;
}

/** Returns the tool-like values, and the functions, of which the host can tell by their source whether they make tools. */
export function describeStrays(strays: Stray[]): object[] {
  return strays.flatMap(({ value, file, path }) => {
    try {
      const toolLike = isToolLike(value as Record<string, unknown>);
      return toolLike || typeof value === 'function' ? [{ file, path, toolLike }] : [];
    } catch {
      // A getter or proxy that throws is not a tool.
      return [];
    }
  });
}

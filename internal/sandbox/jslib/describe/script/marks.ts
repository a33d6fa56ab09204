import type { JSONSchema } from '../../runtime/schema';

/**
 * Tells the host which JavaScript value a schema stands for, so that it has the worker revive it.
 * `raw` is a value that the tool converts by itself, and that is therefore not repaired.
 */
export function marked(type: 'date' | 'bigint' | 'set' | 'map' | 'raw' | false, schema: JSONSchema): JSONSchema {
  return type ? { ...schema, 'x-toolrack': type } : schema;
}

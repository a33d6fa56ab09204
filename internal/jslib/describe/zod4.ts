import { $ZodObject, type $ZodShape, type $ZodType, globalRegistry, toJSONSchema } from 'zod/v4/core';
import type { JSONSchema, LibrarySchema } from '../runtime/schema';

type Side = 'input' | 'output';
type Described = $ZodType & { meta?(): object | undefined };

/** The schema may come from another copy of zod, whose descriptions are in that copy's registry. */
const metadata = Object.assign(Object.create(globalRegistry), {
  get: (schema: Described) => schema.meta?.() ?? globalRegistry.get(schema),
});

/** What JSON has in place of the types that it lacks. */
function override({ zodSchema, jsonSchema }: { zodSchema: $ZodType; jsonSchema: JSONSchema }): void {
  const { type } = zodSchema._zod.def;
  if (type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
  if (type === 'bigint') Object.assign(jsonSchema, { type: 'string', pattern: '^-?[0-9]+$' });
}

export function convert(schema: LibrarySchema, io: Side): JSONSchema {
  const options = { io, metadata, unrepresentable: 'any', override } as const;
  return toJSONSchema(schema as unknown as $ZodType, options as never) as JSONSchema;
}

export function convertShape(shape: Record<string, LibrarySchema>, side: Side): JSONSchema {
  return convert(new $ZodObject({ type: 'object', shape: shape as unknown as $ZodShape }) as LibrarySchema, side);
}

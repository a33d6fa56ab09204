import { object, type ZodRawShape } from 'zod/v3';
import { zodToJsonSchema } from 'zod-to-json-schema';
import type { JSONSchema, LibrarySchema } from '../runtime/schema';

type Side = 'input' | 'output';

export function convert(schema: LibrarySchema, side: Side): JSONSchema {
  // `strict` lists an object as closed only where the schema refuses unknown keys, as zod 4 does.
  return zodToJsonSchema(schema as never, {
    pipeStrategy: side,
    removeAdditionalStrategy: 'strict',
    allowedAdditionalProperties: undefined,
  }) as JSONSchema;
}

export function convertShape(shape: Record<string, LibrarySchema>, side: Side): JSONSchema {
  return convert(object(shape as unknown as ZodRawShape) as LibrarySchema, side);
}

import { object, type ZodRawShape } from 'zod/v3';
import { ignoreOverride, zodToJsonSchema } from 'zod-to-json-schema';
import type { JSONSchema, LibrarySchema } from '../runtime/schema';

type Side = 'input' | 'output';

/** Describes a result as it is written, where that is not how the converter describes an input. */
function asWritten({ typeName, effect }: { typeName?: string; effect?: { type: string } }): unknown {
  if (effect?.type === 'transform') return {};
  if (typeName === 'ZodBigInt') return { type: 'string', pattern: '^-?[0-9]+$' };
  if (typeName === 'ZodMap') return { type: 'object' };
  return ignoreOverride;
}

export function convert(schema: LibrarySchema, side: Side): JSONSchema {
  // `strict` lists an object as closed only where the schema refuses unknown keys, as zod 4 does.
  return zodToJsonSchema(schema as never, {
    pipeStrategy: side,
    ...(side === 'output' && { override: asWritten as never }),
    removeAdditionalStrategy: 'strict',
    allowedAdditionalProperties: undefined,
  }) as JSONSchema;
}

export function convertShape(shape: Record<string, LibrarySchema>, side: Side): JSONSchema {
  return convert(object(shape as unknown as ZodRawShape) as LibrarySchema, side);
}

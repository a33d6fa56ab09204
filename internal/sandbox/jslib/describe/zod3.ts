import { object, type ZodRawShape } from 'zod/v3';
import { ignoreOverride, parseDef, parseRecordDef, type Refs, zodToJsonSchema } from 'zod-to-json-schema';
import type { JSONSchema, LibrarySchema } from '../runtime/schema';
import { marked } from './script/marks';

type Side = 'input' | 'output';

interface Def {
  typeName: string;
  description?: string;
  coerce?: boolean;
  effect?: { type: string };
  innerType?: { _def: Def };
  keyType?: { _def: Def };
  options?: { _def: Def }[];
}

const isBigInt = (schema?: { _def: Def }): boolean => schema?._def.typeName === 'ZodBigInt';

/** Takes over where the converter would not list what JSON holds in place of a value. */
function replacement(def: Def, refs: Refs, input: boolean): JSONSchema | undefined {
  const branch = (schema: { _def: Def }, index: number): unknown =>
    parseDef(schema._def as never, { ...refs, currentPath: [...refs.currentPath, 'anyOf', String(index)] });
  if (!input && def.effect?.type === 'transform') return {};
  // Where it is no member of an object, JSON writes null for what is undefined.
  if (!input && def.typeName === 'ZodOptional' && def.innerType && `${refs.currentPath}` !== `${refs.propertyPath}`) {
    return { anyOf: [branch(def.innerType, 0) ?? {}, { type: 'null' }] };
  }
  if (def.typeName === 'ZodBigInt') return marked(input && 'bigint', { type: 'string', pattern: '^-?[0-9]+$' });
  if (def.typeName === 'ZodUnion' && def.options?.some(isBigInt)) return { anyOf: def.options.map(branch) };
  if (def.typeName === 'ZodNullable' && def.innerType && isBigInt(def.innerType)) {
    return { anyOf: [branch(def.innerType, 0), { type: 'null' }] };
  }
  if (def.typeName === 'ZodMap' && (!input || def.keyType?._def.typeName === 'ZodString')) {
    return marked(input && 'map', parseRecordDef(def as never, refs) as JSONSchema);
  }
  return undefined;
}

function markOf(def: Def): Parameters<typeof marked>[0] {
  if (def.typeName === 'ZodDate') return def.coerce ? 'raw' : 'date';
  if (def.typeName === 'ZodSet') return 'set';
  if (def.typeName === 'ZodMap') return 'map';
  return def.effect?.type === 'preprocess' && 'raw';
}

export function convert(schema: LibrarySchema, side: Side): JSONSchema {
  // `strict` lists an object as closed only where the schema refuses unknown keys, as zod 4 does.
  return zodToJsonSchema(schema as never, {
    pipeStrategy: side,
    removeAdditionalStrategy: 'strict',
    allowedAdditionalProperties: undefined,
    override(def, refs) {
      const replaced = replacement(def as Def, refs, side === 'input');
      return replaced ? ({ ...replaced, description: def.description } as never) : ignoreOverride;
    },
    postProcess: (converted, def) =>
      converted && (marked(side === 'input' && markOf(def as Def), converted as JSONSchema) as never),
  }) as JSONSchema;
}

export function convertShape(shape: Record<string, LibrarySchema>, side: Side): JSONSchema {
  return convert(object(shape as unknown as ZodRawShape) as LibrarySchema, side);
}

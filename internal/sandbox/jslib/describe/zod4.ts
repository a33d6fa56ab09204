import { $ZodObject, type $ZodShape, type $ZodType, type $ZodTypes, globalRegistry, toJSONSchema } from 'zod/v4/core';
import type { JSONSchema, LibrarySchema } from '../runtime/schema';
import { marked } from './script/marks';

type Side = 'input' | 'output';
type Described = $ZodType & { meta?(): object | undefined };

/** The schema may come from another copy of zod, whose descriptions are in that copy's registry. */
const metadata = Object.assign(Object.create(globalRegistry), {
  get: (schema: Described) => schema.meta?.() ?? globalRegistry.get(schema),
});

/** The collections whose members are being converted. One that holds itself ends there. */
const open = new Set<$ZodType>();
let parts = 0;

/** zod does not look into a set or map. The `$id` keeps the references of what it holds apart from those around it. */
function member(holder: $ZodType, schema: $ZodType, io: Side): JSONSchema {
  if (open.has(holder)) return {};
  open.add(holder);
  try {
    const { $schema: _, ...converted } = convert(schema as LibrarySchema, io);
    return JSON.stringify(converted).includes('"$ref"') ? { $id: `part${++parts}`, ...converted } : converted;
  } finally {
    open.delete(holder);
  }
}

/** What JSON has in place of the types that it lacks. */
function standIn(schema: $ZodType, io: Side): JSONSchema | undefined {
  const { def } = (schema as $ZodTypes)._zod;
  const input = io === 'input';
  switch (def.type) {
    case 'date':
      return marked(input && (def.coerce ? 'raw' : 'date'), { type: 'string', format: 'date-time' });
    case 'bigint':
      return marked(input && 'bigint', { type: 'string', pattern: '^-?[0-9]+$' });
    case 'set':
      return marked(input && 'set', { type: 'array', items: member(schema, def.valueType, io) });
    case 'map': {
      const [keys, values] = [member(schema, def.keyType, io), member(schema, def.valueType, io)];
      if (!input || keys.type === 'string')
        return marked(input && 'map', { type: 'object', additionalProperties: values });
      return marked('map', {
        type: 'array',
        items: { type: 'array', prefixItems: [keys, values], minItems: 2, maxItems: 2 },
      });
    }
    case 'pipe':
      return marked(input && def.in._zod.def.type === 'transform' && 'raw', {});
    default:
      return undefined;
  }
}

/** JSON writes null for an item that is undefined. */
function admitNullItems(schema: $ZodType, converted: JSONSchema): void {
  const { def } = (schema as $ZodTypes)._zod;
  const orNull = (item: $ZodType | null, listed: unknown): JSONSchema =>
    (item?._zod.optout === 'optional' ? { anyOf: [listed, { type: 'null' }] } : listed) as JSONSchema;
  if (def.type === 'array' || def.type === 'set') {
    converted.items &&= orNull(def.type === 'set' ? def.valueType : def.element, converted.items);
  } else if (def.type === 'tuple') {
    converted.prefixItems &&= (converted.prefixItems as unknown[]).map((listed, i) => orNull(def.items[i], listed));
    converted.items &&= orNull(def.rest, converted.items);
  }
}

export function convert(schema: LibrarySchema, io: Side): JSONSchema {
  const override = ({ zodSchema, jsonSchema }: { zodSchema: $ZodType; jsonSchema: JSONSchema }): void => {
    Object.assign(jsonSchema, standIn(zodSchema, io));
    if (io === 'output') admitNullItems(zodSchema, jsonSchema);
  };
  const options = { io, metadata, unrepresentable: 'any', override } as const;
  return toJSONSchema(schema as unknown as $ZodType, options as never) as JSONSchema;
}

export function convertShape(shape: Record<string, LibrarySchema>, side: Side): JSONSchema {
  return convert(new $ZodObject({ type: 'object', shape: shape as unknown as $ZodShape }) as LibrarySchema, side);
}

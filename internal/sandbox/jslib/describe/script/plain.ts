// Most zod schemas only look at types and bounds. The host can do that many times faster than the engine, given a
// JSON Schema that accepts nothing which zod would refuse or change. It may accept less: zod then decides.
import type { JSONSchema } from '../../runtime/schema';

/** The inside of a zod 3 or zod 4 schema, or of one of its checks. */
// biome-ignore lint/suspicious/noExplicitAny: these are two versions' private shapes, read with care
type Def = Record<string, any>;

const defOf = (schema: Def): Def => schema._zod?.def ?? schema._def ?? schema;

const kindOf = (def: Def): string => def.typeName?.slice('Zod'.length).toLowerCase() ?? def.type;

const safeInteger = { type: 'integer', minimum: -Number.MAX_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };

function bound(side: 'Minimum' | 'Maximum', { value, inclusive }: Def): JSONSchema | undefined {
  return Number.isFinite(value) ? { [inclusive ? side.toLowerCase() : `exclusive${side}`]: value } : undefined;
}

function checkToJSON(kind: string, check: Def): JSONSchema | undefined {
  const name = check.check ?? check.kind;
  if (kind === 'number') {
    if (name === 'greater_than' || name === 'min') return bound('Minimum', check);
    if (name === 'less_than' || name === 'max') return bound('Maximum', check);
    return name === 'int' || (name === 'number_format' && check.format === 'safeint') ? safeInteger : undefined;
  }
  const unit = { string: 'Length', array: 'Items' }[kind];
  const length = check.minimum ?? check.maximum ?? check.value;
  if (unit === undefined || !Number.isSafeInteger(length) || length < 0) return undefined;
  if (name === 'min_length' || name === 'min') return { [`min${unit}`]: length };
  return name === 'max_length' || name === 'max' ? { [`max${unit}`]: length } : undefined;
}

const isPrimitive = (value: unknown): boolean =>
  value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isSafeInteger(value);

function objectToJSON(def: Def, depth: number): JSONSchema | undefined {
  const properties: Record<string, JSONSchema> = {};
  const required: string[] = [];
  for (const [key, field] of Object.entries<Def>(typeof def.shape === 'function' ? def.shape() : def.shape)) {
    let inner = defOf(field);
    // A default may be a function, so the worker fills it in: in the outermost object, and not for zod 3, which validates it.
    const mayLack = ['optional', 'default'].includes(kindOf(inner)) && !inner.checks?.length;
    const filled = hasDefault(inner);
    if (!mayLack || (filled && (depth > 0 || inner.type !== 'default'))) required.push(key);
    if (mayLack) inner = defOf(inner.innerType);
    const schema = toJSON(inner, depth + 1);
    if (schema === undefined || key in Object.prototype || /^\d+$/.test(key)) return undefined;
    properties[key] = schema;
  }
  return { type: 'object', properties, required, additionalProperties: false };
}

function hasDefault(def: Def): boolean {
  return kindOf(def) === 'default' || (def.innerType !== undefined && hasDefault(defOf(def.innerType)));
}

function typeToJSON(kind: string, def: Def, depth: number): JSONSchema | undefined {
  switch (kind) {
    case 'string':
    case 'number':
    case 'boolean':
      return { type: kind };
    case 'enum':
    case 'literal': {
      const values: unknown[] = def.values ?? (def.entries ? Object.values(def.entries) : [def.value]);
      // A TypeScript enum of numbers also holds its names, which zod does not accept.
      return values.every(kind === 'enum' ? (value) => typeof value === 'string' : isPrimitive)
        ? { enum: values }
        : undefined;
    }
    case 'nullable': {
      const inner = toJSON(defOf(def.innerType), depth);
      if (inner?.enum) return { ...inner, enum: [...(inner.enum as unknown[]), null] };
      return inner && !inner.allOf ? { ...inner, type: [inner.type, 'null'] } : undefined;
    }
    case 'array': {
      const items = def.exactLength ? undefined : toJSON(defOf(def.element ?? def.type), depth + 1);
      return items && { type: 'array', items, minItems: def.minLength?.value, maxItems: def.maxLength?.value };
    }
    case 'object':
      return objectToJSON(def, depth);
    default:
      return undefined;
  }
}

/** Also ends the walk of a schema that holds itself. */
const maxDepth = 6;

function toJSON(def: Def, depth: number): JSONSchema | undefined {
  const kind = kindOf(def);
  const schema = depth > maxDepth || def.coerce ? undefined : typeToJSON(kind, def, depth);
  // z.int() and z.email() are their own first check.
  const checks: Def[] = [...(def.check ? [def] : []), ...(def.checks ?? []).map(defOf)];
  const parts = checks.map((check) => checkToJSON(kind, check));
  if (schema === undefined || parts.includes(undefined)) return undefined;
  return parts.length > 0 ? { ...schema, allOf: parts } : schema;
}

/** Returns the JSON Schema of the inputs that a zod object is known to take as they are, if it is plain throughout. */
export function plainSchema(schema: object): JSONSchema | undefined {
  const def = defOf(schema);
  return ('_zod' in schema || '_def' in schema) && kindOf(def) === 'object' ? toJSON(def, 0) : undefined;
}

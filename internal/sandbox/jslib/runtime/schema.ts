// One view of every kind of schema that a tool may have.

import type { Issue } from './explain';

export interface Outcome {
  value?: unknown;
  issues?: readonly Issue[];
}

type Check = (value: unknown) => Outcome | Promise<Outcome>;

export interface JSONSchema {
  properties?: Record<string, JSONSchema>;
  items?: JSONSchema;
  default?: unknown;
  [keyword: string]: unknown;
}

/** A schema of zod or another library. zod before 3.24 lacks `~standard`. */
export interface LibrarySchema {
  '~standard'?: {
    vendor: string;
    validate: Check;
    jsonSchema?: Record<'input' | 'output', (options: object) => JSONSchema>;
  };
  safeParseAsync?(value: unknown): Promise<{ success: boolean; data?: unknown; error?: { issues: Issue[] } }>;
}

/** What the AI SDK's `jsonSchema()` and `zodSchema()` return. */
interface WrappedSchema {
  jsonSchema: JSONSchema | PromiseLike<JSONSchema>;
  validate?(value: unknown): PromiseLike<WrappedOutcome> | WrappedOutcome;
}

type WrappedOutcome = { success: true; value: unknown } | { success: false; error: Error & { issues?: Issue[] } };

export type Schema = { check: Check } & (
  | { kind: 'library'; source: LibrarySchema }
  | { kind: 'shape'; source: Record<string, LibrarySchema> }
  /** The host validates against plain JSON Schema, unless the schema has a validator of its own. */
  | { kind: 'json'; source: () => JSONSchema | PromiseLike<JSONSchema>; validates: boolean }
);

export function isLibrarySchema(value: unknown): value is LibrarySchema {
  return Object(value) === value && ('~standard' in (value as object) || 'safeParseAsync' in (value as object));
}

function checkOf(schema: LibrarySchema): Check {
  const standard = schema['~standard'];
  if (standard !== undefined) return (value) => standard.validate(value);
  return async (value) => {
    const parsed = await schema.safeParseAsync?.(value);
    return parsed?.success ? { value: parsed.data } : { issues: parsed?.error?.issues };
  };
}

/** An object with one schema for each field, as OpenCode has it. */
export function shapeSchema(source: Record<string, LibrarySchema>): Schema {
  const fields = Object.entries(source).map(([key, schema]) => [key, checkOf(schema)] as const);
  const check = async (given: unknown): Promise<Outcome> => {
    const value: Record<string, unknown> = {};
    const issues: Issue[] = [];
    for (const [key, checkField] of fields) {
      const own = Object.hasOwn(given as object, key);
      const outcome = await checkField(own ? (given as typeof value)[key] : undefined);
      for (const issue of outcome.issues ?? []) {
        issues.push({ ...issue, message: issue.message, path: [key, ...(issue.path ?? [])] });
      }
      if (outcome.value !== undefined) value[key] = outcome.value;
    }
    return issues.length > 0 ? { issues } : { value };
  };
  return { kind: 'shape', source, check };
}

function wrappedSchema(wrapped: WrappedSchema): Schema {
  const { validate } = wrapped;
  const check: Check = validate
    ? async (value) => {
        const outcome = await validate.call(wrapped, value);
        return outcome.success ? outcome : { issues: outcome.error.issues ?? [outcome.error] };
      }
    : (value) => ({ value });
  return { kind: 'json', source: () => wrapped.jsonSchema, validates: validate !== undefined, check };
}

export function schemaOf(given: unknown): Schema {
  const source = given ?? { type: 'object' };
  if (isLibrarySchema(source)) return { kind: 'library', source, check: checkOf(source) };
  // The AI SDK's `lazySchema`.
  if (typeof source === 'function') return schemaOf(source());
  if (typeof source !== 'object') throw new TypeError('a schema must be a zod schema or a JSON Schema object');
  if (Symbol.for('vercel.ai.schema') in source) return wrappedSchema(source as WrappedSchema);
  const fields = Object.values(source);
  if (fields.length > 0 && fields.every(isLibrarySchema)) return shapeSchema(source as Record<string, LibrarySchema>);
  return { kind: 'json', source: () => source as JSONSchema, validates: false, check: (value) => ({ value }) };
}

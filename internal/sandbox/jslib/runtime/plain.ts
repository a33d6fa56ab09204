import type { Outcome, Schema } from './schema';

type Fields = Record<string, unknown>;

/** zod 4 makes a default anew each time that it is read. */
type Field = { _zod?: { def: { type: string; defaultValue?: unknown } } };

/** A zod object's fields in order, each with its schema if that gives a default. It is empty where none does. */
type Plan = [key: string, filler: Field | undefined][];

const plans = new Map<Schema, Plan>();

function planOf(schema: Schema): Plan {
  const fields = Object.entries((schema.source as { shape: Record<string, Field> }).shape);
  const fills = (field: Field): boolean => field._zod?.def.type === 'default';
  if (!fields.some(([, field]) => fills(field))) return [];
  return fields.map(([key, field]) => [key, fills(field) ? field : undefined]);
}

/** Does what is left of zod's work for an input that the host has found plain: the defaults of the outermost object. */
export function completePlain(schema: Schema, given: Fields): Outcome {
  let plan = plans.get(schema);
  if (plan === undefined) {
    plan = planOf(schema);
    plans.set(schema, plan);
  }
  if (plan.length === 0) return { value: given };
  const value: Fields = {};
  for (let i = 0; i < plan.length; i++) {
    const key = plan[i][0];
    const field = given[key] === undefined ? plan[i][1]?._zod?.def.defaultValue : given[key];
    if (field !== undefined) value[key] = field;
  }
  return { value };
}

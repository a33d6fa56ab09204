// Says what a toolset's tools are, for the host to list and cache. No call of a tool needs this unit.
import { clockReads, link } from '../runtime';
import type { JSONSchema, LibrarySchema, Schema } from '../runtime/schema';
import type { Found, Stray } from '../runtime/toolset';
import { plainSchema } from './script/plain';
import { describeStrays } from './script/strays';

type Side = 'input' | 'output';

function libraryToJSON(schema: LibrarySchema, side: Side): JSONSchema {
  if ('_zod' in schema) return link<typeof import('./zod4')>('describe/zod4').convert(schema, side);
  if ('_def' in schema) return link<typeof import('./zod3')>('describe/zod3').convert(schema, side);
  const standard = schema['~standard'];
  if (standard?.jsonSchema === undefined) {
    throw new TypeError(`this ${standard?.vendor} schema cannot give its JSON Schema: it needs Standard JSON Schema`);
  }
  return standard.jsonSchema[side]({ target: 'draft-2020-12' });
}

async function toJSONSchema(schema: Schema, side: Side): Promise<JSONSchema> {
  if (schema.kind === 'json') return schema.source();
  if (schema.kind === 'library') return libraryToJSON(schema.source, side);
  const unit = Object.values(schema.source).some((field) => '_zod' in field) ? 'describe/zod4' : 'describe/zod3';
  return link<typeof import('./zod4')>(unit).convertShape(schema.source, side);
}

const validates = (schema: Schema | undefined): boolean => schema?.kind !== 'json' || schema.validates;

/** MCP's hints. Clients refuse a whole list over one that is not a boolean. */
function hintsOf(annotations: object | undefined): object {
  return Object.fromEntries(Object.entries(annotations ?? {}).filter(([, value]) => typeof value === 'boolean'));
}

async function describeTool({ definition, ...found }: Found): Promise<object> {
  if (definition === undefined) return found;
  const { title, description, annotations, className, input, output } = definition;
  try {
    return {
      ...found,
      description: String(description ?? ''),
      title: [title, annotations?.title].find((text) => typeof text === 'string'),
      annotations: hintsOf(annotations),
      className,
      inputSchema: await toJSONSchema(input, 'input'),
      outputSchema: output && (await toJSONSchema(output, 'output')),
      plainSchema: input.kind === 'library' ? plainSchema(input.source) : undefined,
      checksInput: validates(input),
      checksOutput: validates(output),
      idempotent: definition.idempotent === true,
      mayAsk: definition.needsApproval !== undefined,
      alwaysAsks: definition.alwaysAsks === true,
    };
  } catch (error) {
    return {
      ...found,
      problem: { message: `the schema of ${found.name} cannot be listed: ${(error as Error).message}` },
    };
  }
}

export async function describe(find: (strays: Stray[]) => Found[]): Promise<object> {
  const strays: Stray[] = [];
  const tools = find(strays);
  const readClock = clockReads() > 0;
  return { readClock, strays: describeStrays(strays), tools: await Promise.all(tools.map(describeTool)) };
}

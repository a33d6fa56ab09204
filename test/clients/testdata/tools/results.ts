// Output schemas that validators disagree about.
import { defineTool } from 'toolrack';
import * as z from 'zod';
import { z as z3 } from 'zod/v3';

const giving = (output: object, result: object) =>
  defineTool({ description: 'Gives a fixed result.', output, execute: () => result as never });

const tree: z.ZodType = z.object({ name: z.string(), children: z.array(z.lazy(() => tree)) });

const common = {
  pair: ['a', 1],
  site: 'https://example.com/grüße',
  local: '2031-05-01T12:00:00',
  price: 19.99,
  code: 'ABC',
  emoji: '🙂',
  gaps: ['a', undefined],
  anything: undefined,
  both: { a: 1, b: 2 },
};

export const result_zod4 = giving(
  z.object({
    pair: z.tuple([z.string(), z.number()]),
    site: z.url(),
    local: z.iso.datetime({ local: true }),
    price: z.number().multipleOf(0.01),
    code: z.string().regex(/^[a-z]+$/i),
    gaps: z.array(z.string().optional()),
    anything: z.unknown(),
    both: z.intersection(z.object({ a: z.number() }), z.object({ b: z.number() })),
    rest: z.tuple([z.string(), z.boolean().optional()], z.number()),
    count: z.number().min(1).default(0),
    escape: z.string().regex(/^a{$/),
    tree,
  }),
  { ...common, rest: ['a', undefined, 1], escape: 'a{', tree: { name: 'a', children: [{ name: 'b', children: [] }] } },
);

export const result_zod3 = giving(
  z3.object({
    pair: z3.tuple([z3.string(), z3.number()]),
    site: z3.string().url(),
    local: z3.string().datetime({ local: true }),
    price: z3.number().multipleOf(0.01),
    code: z3.string().regex(/^[a-z]+$/i),
    emoji: z3.string().min(2),
    gaps: z3.array(z3.string().optional()),
    anything: z3.unknown(),
    both: z3.intersection(z3.object({ a: z3.number() }), z3.object({ b: z3.number() })),
  }),
  common,
);

export const result_plain = giving(
  {
    $schema: 'http://json-schema.org/draft-04/schema#',
    $id: 'https://example.com/result',
    type: 'object',
    properties: {
      pair: { type: 'array', items: [{ type: 'string' }, { $ref: '#/definitions/count' }], additionalItems: false },
      site: { type: 'string', format: 'uri' },
      price: { type: 'number', multipleOf: 0.01, minimum: 0, exclusiveMinimum: true },
      code: { oneOf: [{ pattern: '^A' }, { pattern: '^B' }] },
      gaps: { type: 'array', prefixItems: [{ type: 'string' }], items: { type: 'number', nullable: true } },
      constructor: { type: 'string' },
      anything: true,
    },
    definitions: { count: { type: 'integer' } },
  },
  common,
);

export const result_self = giving(tree, { name: 'a', children: [{ name: 'b', children: [] }] });

export const result_infinite = giving(z3.object({ ratio: z3.number() }), { ratio: 1 / 0 });

// What is not listed still holds.
export const result_zod_wrong = giving(z.object({ code: z.string().regex(/^a/) }), { code: 'b' });
export const result_plain_wrong = giving({ type: 'object', properties: { code: { pattern: '^a' } } }, { code: 'b' });

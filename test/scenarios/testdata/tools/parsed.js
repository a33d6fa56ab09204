import { defineTool } from 'toolrack';
import * as z3 from 'zod/v3';
import * as z4 from 'zod/v4';

const make = (z) =>
  defineTool({
    description: 'Has an output schema that changes its value.',
    output: z.object({
      length: z.string().transform((text) => text.length),
      big: z.bigint(),
      when: z.date(),
      map: z.map(z.string(), z.number()),
      set: z.set(z.number()),
      unit: z.string().default('kg'),
    }),
    execute: () => ({
      length: 'abc',
      big: 7n,
      when: new Date(0),
      map: new Map([['a', 1]]),
      set: new Set([1]),
      more: 1,
    }),
  });

export const parsed3 = make(z3);
export const parsed4 = make(z4);

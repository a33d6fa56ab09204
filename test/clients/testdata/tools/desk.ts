import { defineTool } from 'toolrack';
import * as z from 'zod';

export const sum = defineTool({
  description: 'Adds numbers.',
  input: z.object({ numbers: z.array(z.number()).describe('What to add') }),
  output: z.object({ sum: z.number() }),
  execute: ({ numbers }) => ({ sum: numbers.reduce((total, next) => total + next, 0) }),
});

export const health = defineTool({
  description: 'Asks a service how it is.',
  input: z.object({ url: z.string() }),
  execute: async ({ url }) => (await fetch(url)).text(),
});

export const wait = defineTool({
  description: 'Reads an answer that never ends.',
  input: z.object({ url: z.string() }),
  async execute({ url }, ctx) {
    const response = await fetch(url, { signal: ctx.signal });
    ctx.progress('reading');
    return response.text();
  },
});

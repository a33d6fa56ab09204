import { decode, encode } from 'gpt-tokenizer';
import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Turn lines into tokens and back, and add up their numbers.',
  input: z.object({ size: z.number() }),
  execute({ size }) {
    const text = Array.from(
      { length: size },
      (_, n) => `${n} parcels left the depot at ${(n * 7919).toString(36)}.`,
    ).join('\n');
    const found = decode(encode(text))
      .split('\n')
      .map((line) => Number.parseInt(line, 10));
    return { count: found.length, sum: found.reduce((sum, n) => sum + n, 0) };
  },
});

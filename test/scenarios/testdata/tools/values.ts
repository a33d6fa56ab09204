import { defineTool, file, image } from 'toolrack';
import * as z from 'zod';

class Point {
  x = 1;
  get hidden(): number {
    return 2;
  }
}

const cycle: unknown[] = [];
cycle.push(new Map([['again', cycle]]));

const png = () => image(new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]));

const values: Record<string, () => unknown> = {
  text: () => 'a "line" <b> 🙂',
  nothing: () => undefined,
  function: () => () => 1,
  numbers: () => [Number.NaN, Number.POSITIVE_INFINITY, -0, 2n ** 64n, new Date(Number.NaN)],
  bytes: () => [new Uint8Array([1, 2]), new BigInt64Array([3n]), new Uint8Array([4]).buffer],
  surrogate: () => ({ half: 'a\ud83d' }),
  instances: () => [new Point(), /a+/g, new URL('https://example.com/a'), new RangeError('far')],
  keys: () =>
    new Map<unknown, number>([
      [{ a: 1 }, 1],
      [{ a: 2 }, 2],
      ['__proto__', 3],
    ]),
  cycle: () => cycle,
  toJSON: () => ({
    toJSON() {
      throw new Error('not today');
    },
  }),
  image: png,
  nested: () => ({ report: file('a,b', 'report.csv', 'text/csv') }),
  secret: () => file(`key=${process.env.SIGNING_KEY}`, 'key.txt', 'text/plain'),
  mcp: () => ({
    content: [
      { type: 'text', text: 'A chart' },
      { type: 'image', data: 'AQID', mimeType: 'image/png' },
      { type: 'resource', resource: { uri: 'file:///a.txt', mimeType: 'text/plain', text: 'hi' } },
    ],
  }),
  mcpError: () => ({ content: [{ type: 'text', text: 'no such city' }], isError: true }),
  notMcp: () => ({ content: [{ type: 'text', text: 'hi' }], role: 'user' }),
  families: () => '👨‍👩‍👧'.repeat(1000),
  longError: () => Promise.reject(new Error('é'.repeat(5000))),
  largeFile: () => file('x'.repeat(3_000_000), 'large.txt', 'text/plain'),
};

export const give = defineTool({
  description: 'Returns a value.',
  input: z.object({ kind: z.string() }),
  execute: ({ kind }) => values[kind](),
});

export const typed = defineTool({
  description: 'Has an output schema.',
  input: z.object({ rows: z.number() }),
  output: z.object({ rows: z.array(z.string()).nonempty(), unit: z.string().default('kg') }),
  execute: ({ rows }) => ({ rows: Array.from({ length: rows }, (_, i) => `row-${i}`), internal: true }),
});

export const rigid = defineTool({
  description: 'Has an output schema that no shorter result meets.',
  output: z.object({ list: z.array(z.number()).min(5000) }),
  execute: () => ({ list: Array(5000).fill(0) }),
});

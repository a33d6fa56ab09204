import { defineTool } from 'toolrack';

export default defineTool({
  description: 'Add two numbers.',
  input: { type: 'object', properties: { a: { type: 'number' }, b: { type: 'number' } }, required: ['a', 'b'] },
  execute: ({ a, b }: { a: number; b: number }) => ({ sum: a + b }),
});

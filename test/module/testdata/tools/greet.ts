import { defineTool } from 'toolrack';

export default defineTool({
  description: 'Greets by name.',
  input: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
  execute: ({ name }): string => `Hello, ${name}`,
});

import { defineTool } from 'toolrack';

// The test fills this in for each version.
const version: string = 'VERSION';

export default defineTool({
  description: 'Tells its version and its input.',
  input: { type: 'object', properties: { text: { type: 'string' } } },
  execute: ({ text }) => `${version}:${text}`,
});

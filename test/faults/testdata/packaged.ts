import { defineTool } from 'toolrack';

// A comment that the test changes, to have the tool built again: REVISION
export default defineTool({
  description: 'Tells what a package says.',
  input: { type: 'object' },
  // @ts-expect-error Only the test's registry has this package.
  execute: async () => (await import('greeting')).default,
});

import { defineTool } from 'aikit';

export default defineTool({
  name: 'TOOL_NAME',
  description: 'Greets a person by name.',
  args: {
    name: { type: 'string', description: 'Who to greet' },
  },
  execute: ({ name }) => `Hello, ${name}!`,
});

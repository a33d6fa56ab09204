import { tool } from '@opencode-ai/plugin';

export default tool({
  description: 'Greets a person by name.',
  args: {
    name: tool.schema.string().describe('Who to greet'),
  },
  execute: async ({ name }) => `Hello, ${name}!`,
});

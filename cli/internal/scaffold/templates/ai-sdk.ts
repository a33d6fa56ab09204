import { tool } from 'ai';
import * as z from 'zod';

export default tool({
  description: 'Greets a person by name.',
  inputSchema: z.object({
    name: z.string().describe('Who to greet'),
  }),
  execute: async ({ name }) => `Hello, ${name}!`,
});

import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Greets a person by name.',
  input: z.object({
    name: z.string().describe('Who to greet'),
  }),
  execute({ name }) {
    return `Hello, ${name}!`;
  },
});

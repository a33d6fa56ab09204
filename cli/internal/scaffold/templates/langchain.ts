import { tool } from '@langchain/core/tools';
import * as z from 'zod';

export default tool(async ({ name }) => `Hello, ${name}!`, {
  name: 'TOOL_NAME',
  description: 'Greets a person by name.',
  schema: z.object({
    name: z.string().describe('Who to greet'),
  }),
});

import { AbstractTool } from '@dtplatform/agent-core';
import * as z from 'zod';

const schema = z.object({
  name: z.string().describe('Who to greet'),
});

export default class Greeter extends AbstractTool {
  override name = 'TOOL_NAME';
  override description = 'Greets a person by name.';
  override schema = schema;

  async _call({ name }: z.infer<typeof schema>) {
    return `Hello, ${name}!`;
  }
}

import type { OpenAssistantTool } from '@openassistant/utils';
import * as z from 'zod';

const parameters = z.object({
  name: z.string().describe('Who to greet'),
});

const greeter: OpenAssistantTool<typeof parameters, string, { greeted: string }, { greeting: string }> = {
  name: 'TOOL_NAME',
  description: 'Greets a person by name.',
  parameters,
  // [context] in toolrack.toml is laid over this.
  context: { greeting: 'Hello' },
  execute: async ({ name }, options) => ({
    llmResult: `${options?.context?.greeting}, ${name}!`,
    // The application gets this, and the model does not.
    additionalData: { greeted: name },
  }),
};

export default greeter;

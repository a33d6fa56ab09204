import { defineTool } from 'toolrack';
import queues from '../data/queues.json';

export default defineTool({
  description: 'Lists the message queues, deepest first, and says when each will be empty.',
  input: {
    type: 'object',
    properties: { atLeast: { type: 'integer', minimum: 0, description: 'Leave out queues with fewer messages.' } },
  },
  execute: ({ atLeast = 0 }) => ({
    queues: queues
      .filter((queue) => queue.depth >= atLeast)
      .toSorted((a, b) => b.depth - a.depth)
      .map(({ name, consumer, depth, arrivalsPerSecond, handledPerSecond }) => {
        const drain = handledPerSecond - arrivalsPerSecond;
        return { name, consumer, depth, outlook: drain > 0 ? `empty in ${Math.ceil(depth / drain)} s` : 'growing' };
      }),
  }),
});

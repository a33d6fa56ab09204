import { defineTool } from 'toolrack';

export const place_order = defineTool({
  description: 'Places an order, and returns it.',
  input: {
    type: 'object',
    properties: {
      address: {
        type: 'object',
        description: 'Where it goes.',
        properties: { city: { type: 'string' }, zip: { type: ['string', 'null'] } },
        required: ['city'],
      },
      lines: {
        type: 'array',
        items: {
          type: 'object',
          properties: { article: { type: 'string' }, count: { type: 'integer', minimum: 1 } },
          required: ['article', 'count'],
        },
      },
      priority: { enum: [1, 2, 3] },
      gift: { type: 'boolean', default: false },
    },
    required: ['address'],
  },
  execute: (input) => input,
});

export const count_stock = defineTool({
  description: 'Counts the stock, and never finishes if it is told to wait.',
  input: { type: 'object', properties: { wait: { type: 'string' } } },
  async execute({ wait }, ctx) {
    ctx.progress({ message: 'Counting shelves', done: 1, total: 4 });
    if (wait) await new Promise((resolve) => setTimeout(resolve, 600_000));
    return Array.from({ length: 250 }, (_, shelf) => ({
      shelf: `north-wing-${shelf}`,
      count: 12940 + shelf,
      note: 'Counted at night, when nothing moves in or out of the warehouse.',
    }));
  },
});

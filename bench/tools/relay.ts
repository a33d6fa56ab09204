import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Look up an order.',
  input: z.object({ order: z.number().int() }),
  async execute({ order }) {
    const response = await fetch(`${process.env.ORDERS_URL}/orders/${order}`);
    if (!response.ok) throw new Error(`the orders API answered ${response.status}`);
    return response.json();
  },
});

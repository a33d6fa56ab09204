import { defineTool, sql } from 'toolrack';
import * as z from 'zod';

const db = sql('orders');

export default defineTool({
  description: 'Look up an order.',
  input: z.object({ id: z.number().int() }),
  async execute({ id }) {
    const [order] = await db`select id, sku, region, cents, paid from orders where id = ${id}`;
    return order;
  },
});

import { defineTool } from 'toolrack';
import { z } from 'zod';

export default defineTool({
  description: 'Gives the price of an article.',
  input: z.object({ sku: z.string() }),
  async execute({ sku }) {
    const headers = { authorization: `Bearer ${process.env.SHOP_KEY}` };
    const answer = await fetch(`http://127.0.0.1:47011/prices/${sku}`, { headers });
    return { ...(await answer.json()), quote: crypto.randomUUID(), at: new Date().toISOString() };
  },
});

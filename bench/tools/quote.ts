import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Price an order line.',
  input: z.object({
    sku: z.string().min(1).describe('The stock code'),
    quantity: z.number().int().positive(),
    currency: z.enum(['EUR', 'USD']).default('EUR'),
  }),
  execute: async ({ sku, quantity, currency }) => ({ sku, cents: quantity * 250, currency }),
});

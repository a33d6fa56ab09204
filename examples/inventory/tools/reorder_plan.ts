import { defineTool } from 'toolrack';

/** What the Go plugin exposes. It knows the caller, so the tool names no tenant. */
interface Inventory {
  level(sku: string): Promise<{ sku: string; units: number; reorderPoint: number }>;
}

export default defineTool({
  description: 'Tells which of some products have run low, and how many of each to order.',
  input: {
    type: 'object',
    properties: { skus: { type: 'array', items: { type: 'string' }, description: 'The codes of the products.' } },
    required: ['skus'],
  },
  async execute({ skus }, ctx) {
    const inventory = ctx.context.inventory as Inventory;
    const levels = await Promise.all(skus.map((sku) => inventory.level(sku)));
    const low = levels.filter(({ units, reorderPoint }) => units < reorderPoint);
    return { orders: low.map(({ sku, units, reorderPoint }) => ({ sku, quantity: 2 * reorderPoint - units })) };
  },
});

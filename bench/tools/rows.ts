import { defineTool } from 'toolrack';
import * as z from 'zod';

const row = z.object({
  id: z.number().int(),
  sku: z.string(),
  region: z.string(),
  cents: z.number(),
  paid: z.boolean(),
});

export default defineTool({
  description: 'Total the paid rows by region.',
  input: z.object({ rows: z.array(row) }),
  async execute({ rows }) {
    const totals: Record<string, number> = {};
    for (const { region, cents, paid } of rows) {
      if (paid) totals[region] = (totals[region] ?? 0) + cents;
    }
    return totals;
  },
});

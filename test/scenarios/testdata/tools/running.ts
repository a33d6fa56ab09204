import { defineTool } from 'toolrack';
import * as z from 'zod';

const description = 'For a scenario.';

export const slow = defineTool({ description, execute: () => new Promise((done) => setTimeout(done, 60_000)) });
export const reads = defineTool({ description, execute: () => fetch('http://127.0.0.1:1/') });
export const scarce = defineTool({ description, input: z.object({ n: z.number().optional() }), execute: () => 'ran' });
export const once = defineTool({ description, needsApproval: true, execute: () => 'ran' });

let effects = 0;
export const history = defineTool({ description, execute: () => effects });

export const archive = defineTool({
  description,
  input: z.object({ year: z.number().refine((year) => year < 2100, 'too late') }),
  execute({ year }) {
    effects++;
    return `archived ${year}`;
  },
});

export const refund = defineTool({
  description,
  input: z.object({ amount: z.number() }),
  needsApproval: ({ amount }) => amount > 100,
  execute({ amount }, ctx) {
    effects++;
    ctx.progress(1, 2);
    console.debug('checking');
    console.warn('paying');
    return `refunded ${amount}`;
  },
});

let credential: Promise<number> | undefined;
let refreshes = 0;

export const signIn = defineTool({
  description,
  execute() {
    credential ??= new Promise((done) => setTimeout(() => done(++refreshes), 20));
    return credential;
  },
});

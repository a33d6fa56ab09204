import { callTool } from 'toolrack/test';
import { expect, it } from 'vitest';

it('gives a price', async () => {
  expect(await callTool('price', { sku: 'AX-1' })).toMatchObject({ price: 12.5, key: true });
});

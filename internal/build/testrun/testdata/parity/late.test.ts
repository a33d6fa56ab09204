import { expect, test, vi } from 'vitest';

const rate = vi.fn().mockResolvedValue(5);
vi.mock('./lib/rates', () => ({ rate, base: 'USD', default: () => 'late' }));

test('passes: a factory runs at the first import', async () => {
  const { convert } = await import('./lib/convert');
  expect(await convert(1, 'SEK')).toBe('1 USD = 5 SEK (late)');
});

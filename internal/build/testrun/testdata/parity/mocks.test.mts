import { expect, test, vi } from 'vitest';
import { convert, motto } from './lib/convert';
import { rate } from './lib/rates';

const { read, calls } = vi.hoisted(() => ({
  read: vi.fn(async () => 'mocked'),
  calls: [] as string[],
}));
const text = `
vi.mock("./lib/convert", () => ({}));
`;
function later(): string {
  return text.length > 0 ? 'fake' : 'empty';
}
vi.mock('node:fs/promises', () => ({ readFile: read }));
vi.mock(import('./lib/rates'), async (importOriginal) => ({
  ...(await importOriginal()),
  default: () => later(),
  rate: vi.fn(async (currency: string) => calls.push(currency) * 2),
}));

test('passes: a module is replaced for what the test imports', async () => {
  expect(await convert(3, 'NOK')).toBe('3 EUR = 6 NOK (fake)');
  expect(calls).toEqual(['NOK']);
  expect(vi.mocked(rate)).toHaveBeenCalledExactlyOnceWith('NOK');
});

test('passes: so is a built-in one', async () => {
  expect(await motto()).toBe('mocked');
  expect(read).toHaveBeenCalledWith('motto.txt', 'utf8');
});

test('passes: the original is at hand', async () => {
  const actual = await vi.importActual<typeof import('./lib/rates')>('./lib/rates');
  expect(actual.default()).toBe('real');
});

test('fails: at its own line', () => {
  expect(text).toBe('');
});

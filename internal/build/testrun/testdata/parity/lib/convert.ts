import { readFile } from 'node:fs/promises';

import origin, { base, rate } from './rates.js';

export const convert = async (amount: number, to: string): Promise<string> =>
  `${amount} ${base} = ${amount * (await rate(to))} ${to} (${origin()})`;
export const motto = (): Promise<string> => readFile('motto.txt', 'utf8');

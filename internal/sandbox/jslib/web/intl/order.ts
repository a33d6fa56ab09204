// Compares texts in a locale's order. A sort compares each text many times, so each is turned into a key once.
import { native, nextTick } from '../../runtime';

const compareInGo = native<(order: string, a: string, b: string) => number>('intl.compare');
const keyInGo = native<(order: string, text: string) => string>('intl.key');

/** Keys are kept only until the code that is running ends, and within these bounds. */
const longestKeyed = 200;
const mostCharacters = 500_000;
/** So many comparisons in a row are taken for a sort. */
const longRun = 32;

export type Compare = (a: unknown, b: unknown) => number;

/** `order` is as the native function `intl.compare` takes it. */
export function comparer(order: string): Compare {
  // An object finds a text sooner than a Map does.
  let keys: Record<string, string | undefined> = Object.create(null);
  let run = 0;
  let room = mostCharacters;
  const forget = (): void => {
    keys = Object.create(null);
    run = 0;
    room = mostCharacters;
  };
  const learn = (value: unknown): string | undefined => {
    if (run < longRun || room < 0 || typeof value !== 'string' || value.length > longestKeyed) return undefined;
    const key = keyInGo(order, value);
    room -= value.length + 10;
    keys[value] = key;
    return key;
  };
  return (a, b) => {
    const first = keys[a as string] ?? learn(a);
    const second = keys[b as string] ?? learn(b);
    if (first !== undefined && second !== undefined) return first < second ? -1 : first === second ? 0 : 1;
    if (run++ === 0) nextTick(forget);
    return compareInGo(order, `${a}`, `${b}`);
  };
}

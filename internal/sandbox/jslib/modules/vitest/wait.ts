import { timers } from '../../runtime';
import { advanceIfFake } from './clock';

export type Patience = number | { timeout?: number; interval?: number };

const late = Symbol();

/** Tries until `settled` accepts a result. `caught` sees what an attempt throws, and may throw it on. */
async function retry<T>(
  attempt: () => T | Promise<T>,
  patience: Patience,
  settled: (result: T) => boolean,
  caught: (error: unknown) => void,
): Promise<T | typeof late> {
  const { timeout = 1000, interval = 50 } = typeof patience === 'number' ? { timeout: patience } : patience;
  const deadline = Promise.withResolvers<typeof late>();
  const timer = timers.setTimeout(() => deadline.resolve(late), timeout);
  try {
    for (;;) {
      advanceIfFake(interval);
      try {
        const result = await Promise.race([attempt(), deadline.promise]);
        if (result === late || settled(result)) return result;
      } catch (error) {
        caught(error);
      }
      const pause = new Promise((resolve) => timers.setTimeout(resolve as () => void, interval));
      if ((await Promise.race([pause, deadline.promise])) === late) return late;
    }
  } finally {
    timer.close();
  }
}

export async function waitFor<T>(attempt: () => T | Promise<T>, patience: Patience = {}): Promise<T> {
  const place = new Error('Timed out in waitFor!');
  let last: unknown = place;
  const keep = (error: unknown): void => {
    last = error;
  };
  const result = await retry(attempt, patience, () => true, keep);
  if (result !== late) return result;
  // An attempt after the first has no frame of the test's in its stack.
  if (last instanceof Error && last !== place) last.stack += `\n${place.stack}`;
  throw last;
}

export async function waitUntil<T>(attempt: () => T | Promise<T>, patience: Patience = {}): Promise<T> {
  const place = new Error('Timed out in waitUntil!');
  const result = await retry(attempt, patience, Boolean, (error) => {
    throw error;
  });
  if (result === late) throw place;
  return result;
}

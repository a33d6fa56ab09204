// @module node:timers/promises
import { type Timeout, timers } from '../runtime';
import { abortError, checkSignal } from './misuse';

interface Options {
  signal?: AbortSignal;
}

function wait<T>(start: (fire: () => void) => Timeout, value: T, options?: Options): Promise<T> {
  return new Promise((resolve, reject) => {
    const signal = options?.signal;
    checkSignal(signal);
    if (signal?.aborted) throw abortError(signal);
    const abort = (): void => {
      timer.close();
      reject(abortError(signal));
    };
    const timer = start(() => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

function setTimeout<T>(delay?: number, value?: T, options?: Options): Promise<T | undefined> {
  return wait((fire) => timers.setTimeout(fire, delay), value, options);
}

function setImmediate<T>(value?: T, options?: Options): Promise<T | undefined> {
  return wait(timers.setImmediate, value, options);
}

async function* setInterval<T>(delay?: number, value?: T, options?: Options): AsyncGenerator<T | undefined> {
  const signal = options?.signal;
  checkSignal(signal);
  let due = 0;
  let wake = (): void => {};
  const abort = (): void => wake();
  const timer = timers.setInterval(() => {
    due++;
    wake();
  }, delay);
  signal?.addEventListener('abort', abort);
  try {
    while (!signal?.aborted) {
      if (due === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      for (; due > 0; due--) yield value;
    }
    throw abortError(signal);
  } finally {
    timer.close();
    signal?.removeEventListener('abort', abort);
  }
}

const scheduler = {
  wait: (delay: number, options?: Options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};

export default { setTimeout, setImmediate, setInterval, scheduler };

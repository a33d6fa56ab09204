// The engine has no promise hooks. So the bundler turns every async function into a generator that `runAsync`
// drives, `then` is patched, and both carry a frame from where work is scheduled to where it runs.
import type { Call } from './call';
import { cells } from './engine';

/** What follows a piece of work through its awaits, timers and callbacks. */
export interface Frame {
  readonly call: Call | undefined;
  /** The values of AsyncLocalStorage instances. */
  readonly stores: ReadonlyMap<object, unknown> | undefined;
}

export const noFrame: Frame = { call: undefined, stores: undefined };
let current = noFrame;

export function currentFrame(): Frame {
  return current;
}

/** Makes `frame` current, and returns the one that was. */
export function enter(frame: Frame): Frame {
  const previous = current;
  current = frame;
  if (frame.call !== undefined) cells[0] = frame.call.id;
  return previous;
}

/** Runs `action` in `frame`. */
export function runIn<A extends unknown[], R>(frame: Frame, action: (...args: A) => R, ...args: A): R {
  const previous = enter(frame);
  try {
    return action(...args);
  } finally {
    enter(previous);
  }
}

/** Ties a callback to the frame that is current now. */
export function bind<A extends unknown[], R>(callback: (...args: A) => R): (...args: A) => R {
  const frame = current;
  return function (this: unknown, ...args) {
    return runIn(frame, () => callback.apply(this, args));
  };
}

const Native = Promise;
const nativeThen = Promise.prototype.then;
const nativeResolve = Promise.resolve.bind(Promise);
const never = (): Promise<never> => new Native(() => {});

type Reaction = (value: unknown) => unknown;

function carry(frame: Frame, reaction: Reaction): Reaction {
  return (value) => {
    // A call that passed a limit could otherwise catch its way back to life.
    if (frame.call?.stopped) return never();
    enter(frame);
    try {
      return adopt(reaction(value));
    } finally {
      current = noFrame;
    }
  };
}

/** A query builder does its I/O in `then`, which the engine would call from outside any frame. */
function adopt(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Native && value.then === Native.prototype.then) return value;
  const then = (value as PromiseLike<unknown>).then;
  if (typeof then !== 'function') return value;
  const start = (resolve: Reaction, reject: Reaction): unknown =>
    then.call(value, (next) => resolve(adopt(next)), reject);
  // biome-ignore lint/suspicious/noThenProperty: it stands in for a thenable
  return { then: bind(start) };
}

const nativeReject = Promise.reject.bind(Promise);

function runAsync(self: unknown, args: unknown[] | null, body: (...args: unknown[]) => Generator): Promise<unknown> {
  let generator: Generator;
  let first: IteratorResult<unknown>;
  let value: unknown;
  try {
    generator = body.apply(self, args as unknown[]);
    first = generator.next();
    value = adopt(first.value);
  } catch (error) {
    return nativeReject(error);
  }
  if (!first.done) return drive(generator, value);
  if (value instanceof Native || value !== first.value) return new Native((resolve) => resolve(value));
  finishedWith = value;
  finished = nativeResolve(value);
  return finished;
}

/** The promise of the latest async function that ended with no await, and its value. */
let finished: Promise<unknown> | undefined;
let finishedWith: unknown;

/** Returns the value of a promise that is known to have one, and anything else as it is. */
export function takeFinished(returned: unknown): unknown {
  const value = returned === finished ? finishedWith : returned;
  finished = finishedWith = undefined;
  return value;
}

/** Runs the rest of an async function, which has come to its first await. */
function drive(generator: Generator, awaited: unknown): Promise<unknown> {
  return new Native((resolve, reject) => {
    let frame = current;
    let failed = false;
    let raise: Reaction | undefined = (error) => {
      failed = true;
      resume?.(error);
    };
    let resume: Reaction | undefined = (value) => {
      if (frame.call?.stopped) return;
      enter(frame);
      try {
        const step = failed ? generator.throw(value) : generator.next(value);
        failed = false;
        frame = current;
        if (step.done) resolve(adopt(step.value));
        else return void nativeThen.call(nativeResolve(adopt(step.value)), resume, raise);
      } catch (error) {
        reject(error);
      } finally {
        current = noFrame;
      }
      // The two refer to each other, and would otherwise wait for the garbage collector.
      resume = raise = undefined;
    };
    nativeThen.call(nativeResolve(awaited), resume, raise);
  });
}

/** Makes the promises and async functions of a realm carry frames. */
export function carryFrames(global: typeof globalThis): void {
  const prototype = global.Promise.prototype;
  const original = prototype.then;
  // biome-ignore lint/suspicious/noThenProperty: this is the promise's own
  prototype.then = function then(this: Promise<unknown>, fulfilled?: Reaction | null, rejected?: Reaction | null) {
    return original.call(
      this,
      typeof fulfilled === 'function' ? carry(current, fulfilled) : undefined,
      typeof rejected === 'function' ? carry(current, rejected) : undefined,
    );
  } as typeof original;
  // Promise.all and its kin pass each item through this too.
  const settle: (this: unknown, value: unknown) => Promise<unknown> = global.Promise.resolve;
  global.Promise.resolve = function resolve(this: PromiseConstructor, value: unknown) {
    return settle.call(this, value instanceof Native && value.constructor === this ? value : adopt(value));
  } as PromiseConstructor['resolve'];
  Object.defineProperty(global, '__async', { value: runAsync });
}

// Which call a piece of work belongs to. V8 carries that across awaits by itself, and promises.ts has the embedded engine do it.
import type { Call } from './call';
import { cells, promiseReader, v8 } from './engine';

/** What follows a piece of work through its awaits, timers and callbacks. */
export interface Frame {
  readonly call: Call | undefined;
  /** The values of the embedded engine's AsyncLocalStorage instances. */
  readonly stores: ReadonlyMap<object, unknown> | undefined;
}

export const noFrame: Frame = { call: undefined, stores: undefined };
/** Holds the current frame, where the embedded engine can reach it too. */
export const slot: [Frame] = [noFrame];

export const currentFrame = v8 ? (): Frame => (v8?.getContext() as Frame) ?? noFrame : (): Frame => slot[0];

/** Makes `frame` current, and returns the one that was. */
export const enter = v8 ? enterOnV8 : enterEmbedded;

function enterOnV8(frame: Frame): Frame {
  const previous = currentFrame();
  v8?.setContext(frame);
  if (frame.call !== undefined) v8?.announce(frame.call.id);
  return previous;
}

function enterEmbedded(frame: Frame): Frame {
  const previous = slot[0];
  slot[0] = frame;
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
  const frame = currentFrame();
  return function (this: unknown, ...args) {
    return runIn(frame, () => callback.apply(this, args));
  };
}

const Native = Promise;
const readPromise = promiseReader();

/** Returns the value of a plain promise that already has one, and anything else as it is. */
export function takeFinished(returned: unknown): unknown {
  if (!(returned instanceof Native) || returned.constructor !== Native) return returned;
  const [state, value] = readPromise(returned);
  return state === 1 ? value : returned;
}

// The embedded engine has no promise hooks. Its Go side carries frames across awaits and into thenables, and this
// file carries them through `then`.
import { embedded } from './engine';
import { enter, type Frame, noFrame, slot } from './frame';

/** Enters the frame of work that has waited, and says whether that work may go on. */
function resume(frame: Frame = noFrame): boolean {
  // A call that passed a limit could otherwise catch its way back to life.
  if (frame.call?.stopped) return false;
  enter(frame);
  return true;
}

embedded?.frameCarrier()(slot, resume);

const Native = Promise;

type Reaction = (value: unknown) => unknown;

/** The frame stays until the microtask ends, since the reaction may return a thenable. */
function carry(frame: Frame, reaction: Reaction): Reaction {
  return (value) => (resume(frame) ? reaction(value) : new Native(() => {}));
}

/** Makes the promises of a realm carry frames. */
export function carryFrames(global: typeof globalThis): void {
  const prototype = global.Promise.prototype;
  const original = prototype.then;
  // biome-ignore lint/suspicious/noThenProperty: this is the promise's own
  prototype.then = function then(this: Promise<unknown>, fulfilled?: Reaction | null, rejected?: Reaction | null) {
    return original.call(
      this,
      typeof fulfilled === 'function' ? carry(slot[0], fulfilled) : undefined,
      typeof rejected === 'function' ? carry(slot[0], rejected) : undefined,
    );
  } as typeof original;
}

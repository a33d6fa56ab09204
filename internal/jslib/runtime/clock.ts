// The time and randomness that a tool sees. They are the machine's, unless the host fixes them for a call.
import { type Call, currentCall } from './call';

let watching = false;
let reads = 0;

/** How often the clock or `Math.random` has been read since `watchClock`. */
export const clockReads = (): number => reads;

const generators = new WeakMap<Call, () => number>();

/** The current call's repeatable source of numbers in [0, 1), if the host gave it a seed. */
export function fixedRandom(): (() => number) | undefined {
  const call = currentCall();
  if (call?.head.fixed === undefined) return undefined;
  let generator = generators.get(call);
  if (generator === undefined) {
    let state = BigInt(call.head.fixed.seed);
    generator = () => {
      state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
      return Number(state >> 11n) / 2 ** 53;
    };
    generators.set(call, generator);
  }
  return generator;
}

/** Puts `Date` and `Math.random` under the worker's eye. It slows them, so it is done only when needed. */
export function watchClock(): void {
  if (watching) return;
  watching = true;
  const { now } = Date;
  const { random } = Math;
  Date.now = () => {
    reads++;
    return currentCall()?.head.fixed?.now ?? now();
  };
  Math.random = () => (fixedRandom() ?? random)();
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length === 0 ? [Real.now()] : args, target),
    apply: (Real) => new Real(Real.now()).toString(),
  });
  Date.prototype.constructor = Date;
}

// @engine v8
// @globals AbortSignal.timeout
import { timers } from '../runtime';
import { checkInteger } from './idl/conventions';

/** Deno's own runs the signal's listeners outside the call that made it. */
export function AbortSignal_timeout(delay: number): AbortSignal {
  checkInteger('delay', delay, 0, 2 ** 32 - 1);
  const controller = new AbortController();
  const expire = (): void =>
    controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
  timers.setTimeout(expire, Math.min(delay, 2 ** 31 - 1)).unref();
  return controller.signal;
}

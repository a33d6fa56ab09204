// The parts of an event loop that lie between turns: ticks, and errors that nobody caught.
import { type Call, describeFailure } from './call';
import { engine, Kind, needIdle, v8 } from './engine';
import { currentFrame, type Frame, runIn } from './frame';

export type Level = 'debug' | 'info' | 'warning' | 'error';

/** Writes to the host's log, and to the caller if it listens. */
export function log(level: Level, text: string): void {
  engine.send(Kind.Log, 0, currentFrame().call?.id ?? 0, level, text);
}

/** `process` sets `emit`, which says whether a listener took the error. */
export const uncaught: {
  emit?: (event: 'uncaughtException' | 'unhandledRejection', error: unknown, promise?: unknown) => boolean;
} = {};

/** Where Node would end the process, this ends the one call that the error belongs to. */
export function reportError(error: unknown, promise?: unknown): void {
  let failure = error;
  try {
    if (uncaught.emit?.(promise ? 'unhandledRejection' : 'uncaughtException', error, promise)) return;
  } catch (thrown) {
    failure = thrown;
  }
  const { message, stack = '' } = describeFailure(failure);
  log('error', `${promise ? 'Unhandled rejection' : 'Uncaught error'}: ${message}\n${stack}`);
  currentFrame().call?.fail(failure);
}

/** Runs a callback that has no caller to throw to. */
export function runTask(frame: Frame, task: () => void): void {
  if (frame.call?.stopped) return;
  runIn(frame, () => {
    try {
      task();
    } catch (error) {
      reportError(error);
    }
  });
}

let ticks: [Frame, () => void][] = [];

export function nextTick<A extends unknown[]>(callback: (...args: A) => void, ...args: A): void {
  checkCallback(callback);
  const frame = currentFrame();
  const task = (): void => callback(...args);
  // Deno's streams have a queue of ticks too, and only a shared one keeps them all in order.
  if (v8) {
    v8.nextTick(() => runTask(frame, task));
  } else {
    ticks.push([frame, task]);
    needIdle();
  }
}

export function runTicks(): void {
  while (ticks.length > 0) {
    const due = ticks;
    ticks = [];
    for (const [frame, task] of due) runTask(frame, task);
  }
}

export function queueMicrotask(callback: () => void): void {
  checkCallback(callback);
  Promise.resolve().then(() => runTask(currentFrame(), callback));
}

export function checkCallback(callback: unknown): void {
  if (typeof callback === 'function') return;
  const message = `The "callback" argument must be of type function. Received ${typeof callback}`;
  throw Object.assign(new TypeError(message), { code: 'ERR_INVALID_ARG_TYPE' });
}

const unhandled = new Map<unknown, [Frame, unknown]>();
const waiting: [call: Call, head: string, body: string][] = [];

export function trackRejection(promise: unknown, reason: unknown, handled: boolean): void {
  if (handled) {
    unhandled.delete(promise);
    return;
  }
  unhandled.set(promise, [currentFrame(), reason]);
  needIdle();
}

/** Sends a result once it is known whether the rejections so far have found a handler. One that has not fails its call first. */
export function succeedUnlessRejected(call: Call, head: string, body: string): void {
  // V8 tells of a rejection only once the microtasks have run.
  if (unhandled.size === 0 && !v8) {
    call.succeed(head, body);
  } else {
    waiting.push([call, head, body]);
    needIdle();
  }
}

/** Runs when the microtask queue is empty. Says whether nothing is left to run in this turn. */
export function settle(): boolean {
  if (ticks.length > 0) {
    runTicks();
  } else if (unhandled.size > 0 || waiting.length > 0) {
    const rejections = [...unhandled];
    unhandled.clear();
    for (const [promise, [frame, reason]] of rejections) runTask(frame, () => reportError(reason, promise));
    for (const [call, head, body] of waiting.splice(0)) runIn(call.newFrame(), () => call.succeed(head, body));
  } else {
    return true;
  }
  needIdle();
  return false;
}

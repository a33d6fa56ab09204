// Each operation is a generator that yields what it waits for. Its three flavours differ only in who drives it.
import {
  type Body,
  checkCallback,
  currentFrame,
  noFrame,
  type Reply,
  request,
  requestSync,
  runIn,
  runTask,
} from '../../runtime';

type Ask = [op: string, args: object, body?: Body];

/** A step is a request to the host, or something of the tool's that may be a promise. */
type Step = Ask | { value: unknown };

// biome-ignore lint/suspicious/noExplicitAny: each request has a reply of its own type
export type Steps<T> = Generator<Step, T, Reply<any>>;

// biome-ignore lint/suspicious/noExplicitAny: the arguments are checked when they are used
export type Operation<A extends unknown[] = any[], T = unknown> = (...args: A) => Steps<T>;

export function runSync<T>(steps: Steps<T>): T {
  let state = steps.next();
  while (!state.done) {
    const step = state.value;
    let reply: Reply<unknown>;
    try {
      reply = Array.isArray(step) ? requestSync(step[0], step[1], step[2]) : (step as Reply<unknown>);
    } catch (error) {
      state = steps.throw(error);
      continue;
    }
    state = steps.next(reply);
  }
  return state.value;
}

/** Requests take turns, so that reading thousands of files at once does not pile their contents up in the host. */
const maxUnderWay = 32;
let underWay = 0;
let due: (() => void)[] = [];
let waiting: (() => void)[] = [];

function passTurn(): void {
  if (due.length === 0) [due, waiting] = [waiting.reverse(), due];
  underWay--;
  due.pop()?.();
}

function ask(step: Ask): Promise<Reply<unknown>> {
  if (underWay >= maxUnderWay) {
    const frame = currentFrame();
    return new Promise((resolve) => waiting.push(() => resolve(runIn(frame, ask, step))));
  }
  underWay++;
  const reply = request(step[0], step[1], step[2]);
  // Outside the call's frame, since nothing more runs in one that has been stopped.
  runIn(noFrame, () => reply.then(passTurn, passTurn));
  return reply;
}

/** Takes the first step at once, so that wrong arguments throw before anything is reported. */
function drive<T>(steps: Steps<T>, succeed: (value: T) => void, fail: (error: unknown) => void): void {
  const proceed = (state: IteratorResult<Step, T>): void => {
    if (state.done) {
      Promise.resolve(state.value).then(succeed);
      return;
    }
    const step = state.value;
    const reply = Array.isArray(step) ? ask(step) : Promise.resolve(step.value).then((value) => ({ value }));
    reply.then(resume('next'), resume('throw'));
  };
  const resume = (how: 'next' | 'throw') => (outcome: unknown) => {
    let state: IteratorResult<Step, T>;
    try {
      state = steps[how](outcome as Reply<unknown>);
    } catch (error) {
      fail(error);
      return;
    }
    if (state.done) succeed(state.value);
    else proceed(state);
  };
  proceed(steps.next());
}

export function runAsync<T>(steps: Steps<T>): Promise<T> {
  return new Promise((resolve, reject) => drive(steps, resolve, reject));
}

export const syncForm =
  <A extends unknown[], T>(operation: Operation<A, T>) =>
  (...args: A): T =>
    runSync(operation(...args));

export const promiseForm =
  <A extends unknown[], T>(operation: Operation<A, T>) =>
  (...args: A): Promise<T> =>
    runAsync(operation(...args));

/** `results` turns the operation's value into the callback's arguments after the error. */
export function callbackForm<T>(
  operation: Operation<never[], T>,
  results = (value: T): unknown[] => (value === undefined ? [] : [value]),
): (...args: unknown[]) => void {
  return (...args) => {
    const callback = args.pop() as (...outcome: unknown[]) => void;
    checkCallback(callback);
    const frame = currentFrame();
    drive(
      operation(...(args as never[])),
      (value) => runTask(frame, () => callback(null, ...results(value))),
      (error) => runTask(frame, () => callback(error)),
    );
  };
}

/** Gives undefined in place of an error with one of these codes. */
export function* unless<T>(codes: string[], steps: Steps<T>): Steps<T | undefined> {
  try {
    return yield* steps;
  } catch (error) {
    if (!codes.includes((error as { code: string }).code)) throw error;
  }
}

// What Node's JavaScript has and the embedded engine's lacks. This runs at every start, so anything larger is in web/language.
import { link } from './link';

type Global = typeof globalThis;
type Language = typeof import('../web/language');

const errorKinds = [
  'Error',
  'TypeError',
  'RangeError',
  'SyntaxError',
  'ReferenceError',
  'URIError',
  'EvalError',
] as const;

/** The engine's stacks have no message line, keep the constructors' frames, and know nothing of V8's settings. */
function completeErrors(global: Global): void {
  const Bare = global.Error;
  const { construct } = Reflect;
  const { toString: heading } = Bare.prototype;
  let preparing = false;

  /** Leaves out the `own` first frames, and then all up to that of `maker`. */
  function writeStack(target: object, trace: string | undefined, own: number, maker?: { name: string }): void {
    const { stackTraceLimit, prepareStackTrace } = global.Error;
    const lines = (trace ?? '').split('\n').slice(own, -1);
    const first = maker?.name ? lines.findIndex((line) => line.startsWith(`    at ${maker.name} (`)) + 1 : 0;
    const frames = lines.slice(first, first + Math.max(0, stackTraceLimit));
    let value: unknown;
    try {
      value = [heading.call(target), ...frames].join('\n');
    } catch {
      // A subclass's getter for the name or message may need fields that are not set yet.
      value = ['Error', ...frames].join('\n');
    }
    Object.defineProperty(target, 'stack', { value, writable: true, configurable: true });
    if (typeof prepareStackTrace !== 'function' || preparing) return;
    preparing = true;
    try {
      const error = target as Error;
      error.stack = prepareStackTrace(error, link<Language>('web/language').callSites(frames));
    } finally {
      preparing = false;
    }
  }

  for (const kind of errorKinds) {
    const Native = global[kind];
    function Traced(message?: string, ...rest: unknown[]): Error {
      const error: Error = construct(Native, [message, rest[0]], new.target ?? Traced);
      // The frames to leave out are those of `construct` and of this function.
      writeStack(error, error.stack, 2, new.target === Traced ? undefined : new.target);
      return error;
    }
    Object.defineProperty(Traced, 'name', { value: kind });
    Object.setPrototypeOf(Traced, Native === Bare ? Function.prototype : global.Error);
    Traced.prototype = Native.prototype;
    Native.prototype.constructor = Traced;
    global[kind] = Traced as never;
  }
  Object.setPrototypeOf(global.AggregateError, global.Error);
  global.Error.stackTraceLimit = 10;
  Object.defineProperty(global.Error, 'captureStackTrace', {
    value: (target: object, maker?: { name: string }): void => writeStack(target, new Bare().stack, 1, maker),
    writable: true,
    configurable: true,
  });
}

/** A helper such as `map`, left early, calls its source's `return` without looking whether there is one. */
function completeIterators(global: Global): void {
  const helpers = Object.getPrototypeOf(new global.Array().values().drop(0));
  const close = helpers.return;
  helpers.return = function (this: unknown) {
    try {
      return close.call(this);
    } catch (error) {
      if (!(error instanceof global.TypeError) || error.message !== 'not a function') throw error;
      return { value: undefined, done: true };
    }
  };
}

/** Fills the gaps that every realm needs at once. */
export function completeLanguage(global: Global): void {
  for (const name of ['dispose', 'asyncDispose']) {
    if (!(name in global.Symbol)) Object.defineProperty(global.Symbol, name, { value: Symbol.for(`Symbol.${name}`) });
  }
  completeErrors(global);
  completeIterators(global);
}

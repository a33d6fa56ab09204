// Node's own way of showing values. It is large, so `util` links it at first use.
import * as extracted from 'node-inspect-extracted';
import { promiseReader } from '../runtime';

const custom = Symbol.for('nodejs.util.inspect.custom');

const readPromise = promiseReader();

/** The package cannot see into a promise, and takes each for pending. */
function showPromise(this: object, depth: number | null, options: import('node:util').InspectOptions): unknown {
  const [state, result] = readPromise(this);
  if (state <= 0 || (depth !== null && depth < 0) || opened.has(this)) return this;
  opened.add(this);
  try {
    const shown = extracted.inspect(result, { ...options, depth: depth === null ? null : depth - 1 });
    const inner = (state === 2 ? '<rejected> ' : '') + shown;
    return inner.includes('\n') ? `Promise {\n  ${inner.replaceAll('\n', '\n  ')}\n}` : `Promise { ${inner} }`;
  } finally {
    opened.delete(this);
  }
}
const opened = new Set<object>();

/**
 * Node shows an error by its stack. One that the engine threw lacks the line with the name and message, so it gets
 * that line while it is being shown. Promises get their state for as long.
 */
function withHiddenState<A extends unknown[]>(show: (...args: A) => string): (...args: A) => string {
  return (...args) => {
    if (custom in Error.prototype) return show(...args);
    const stacks = new Map<Error, string>();
    function addHeading(this: Error): Error {
      const { stack } = this;
      if (typeof stack === 'string' && stack.startsWith('    at ')) {
        stacks.set(this, stack);
        Reflect.set(this, 'stack', `${Error.prototype.toString.call(this)}\n${stack.trimEnd()}`);
      }
      return this;
    }
    Reflect.defineProperty(Error.prototype, custom, { value: addHeading, configurable: true, writable: true });
    Reflect.defineProperty(Promise.prototype, custom, { value: showPromise, configurable: true, writable: true });
    try {
      return show(...args);
    } finally {
      Reflect.deleteProperty(Promise.prototype, custom);
      Reflect.deleteProperty(Error.prototype, custom);
      for (const [error, stack] of stacks) Reflect.set(error, 'stack', stack);
    }
  };
}

/** Holds the colours and the default options. */
export const inspectSettings = extracted.inspect as unknown as typeof import('node:util').inspect;

export const { stripVTControlCharacters } = extracted;
export const inspect = withHiddenState(extracted.inspect);
export const format = withHiddenState(extracted.format);
export const formatWithOptions = withHiddenState(extracted.formatWithOptions);

// Node's own way of showing values. It is large, so `util` links it at first use.

/** The package looks for the prototype of async generators, which the bundler has turned into plain functions. */
function load(): typeof import('node-inspect-extracted') {
  Reflect.defineProperty(Function.prototype, 'prototype', { value: {}, configurable: true, writable: true });
  try {
    return require('node-inspect-extracted');
  } finally {
    Reflect.deleteProperty(Function.prototype, 'prototype');
  }
}

const extracted = load();

const custom = Symbol.for('nodejs.util.inspect.custom');

/**
 * Node shows an error by its stack. One that the engine threw lacks the line with the name and message, so it gets
 * that line while it is being shown.
 */
function withErrorHeadings<A extends unknown[]>(show: (...args: A) => string): (...args: A) => string {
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
    try {
      return show(...args);
    } finally {
      Reflect.deleteProperty(Error.prototype, custom);
      for (const [error, stack] of stacks) Reflect.set(error, 'stack', stack);
    }
  };
}

/** Holds the colours and the default options. */
export const inspectSettings = extracted.inspect as unknown as typeof import('node:util').inspect;

export const { stripVTControlCharacters } = extracted;
export const inspect = withErrorHeadings(extracted.inspect);
export const format = withErrorHeadings(extracted.format);
export const formatWithOptions = withErrorHeadings(extracted.formatWithOptions);

const firstLines = ({ stack }) => [stack.split('\n')[0], /at (\w+)/.exec(stack.split('\n')[1])?.[1]];

export function stacks() {
  class Missing extends TypeError {}
  class Named extends Error {
    constructor() {
      super('first');
      this.name = 'Named';
      Error.captureStackTrace(this, Named);
    }
  }
  function make() {
    return [new Error('a'), RangeError('b'), new Error(), new Missing('c'), new Named()];
  }
  return make().map(firstLines);
}

export function errorClasses() {
  let fromEngine;
  try {
    JSON.parse('{');
  } catch (error) {
    fromEngine = error;
  }
  return [
    [fromEngine instanceof SyntaxError, fromEngine instanceof Error, fromEngine.constructor === SyntaxError],
    [TypeError.name, Object.getPrototypeOf(TypeError) === Error, typeof TypeError.captureStackTrace],
    [Object.keys(new Error('a', { cause: 1 })), Object.prototype.toString.call(new Error())],
    new AggregateError([1]) instanceof Error,
  ];
}

export function callSites() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  function inner() {
    const holder = {};
    Error.captureStackTrace(holder, inner);
    return holder.stack;
  }
  function outer() {
    return inner().map((site) => [site.getFunctionName(), typeof site.getFileName(), site.getLineNumber() > 0]);
  }
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 1 });
  try {
    return outer();
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

export function earlyExit() {
  const closed = [];
  function* counting() {
    try {
      yield* [1, 2, 3];
    } finally {
      closed.push(true);
    }
  }
  const results = [() => [1, 2, 3].values(), () => new Set([1, 2, 3]).keys(), counting].map((source) => {
    const [first] = source().flatMap((n) => [n, n]);
    return [first, source().map(String).take(2).toArray(), source().drop(1).find(Boolean)];
  });
  return [results, closed];
}

export async function fromAsync() {
  async function* letters() {
    yield* 'ab';
  }
  return [
    await Array.fromAsync(letters(), async (letter, i) => letter + i),
    await Array.fromAsync([Promise.resolve(1), 2]),
    await Array.fromAsync({ length: 1, 0: Promise.resolve('x') }),
    await Array.fromAsync(null).catch((error) => error.name),
  ];
}

import util from 'node:util';
import types from 'node:util/types';

const outcome = (action) => {
  try {
    return action() ?? null;
  } catch ({ name, code, message }) {
    return `${name} ${code}: ${message}`;
  }
};

class Point {
  x = 1;
}
function cycle() {
  const value = { list: [] };
  value.list.push(value);
  return value;
}
const values = () => [
  null,
  -0,
  1n,
  "it's",
  Symbol('s'),
  [1, 'a', [2, [3, [4]]]],
  new Array(3),
  { a: { b: { c: {} } }, 'x-y': 1 },
  new Point(),
  Object.create(null),
  cycle(),
  new Map([[{}, 1]]),
  new Set([1]),
  new Date(0),
  /a/g,
  Object(1),
  Object('s'),
  new Uint8Array(2),
  new ArrayBuffer(2),
  new DataView(new ArrayBuffer(1)),
  Buffer.from('ab'),
  function named() {},
  {
    get a() {
      return 1;
    },
  },
];

export const inspecting = () =>
  [...values(), Array.from({ length: 120 }, (_, i) => i), Buffer.alloc(51), new URL('http://a/').searchParams].map(
    (value) => util.inspect(value),
  );
export const inspectingErrors = () => {
  const error = Object.assign(new TypeError('outer', { cause: new Error('inner') }), { code: 'X' });
  let fromEngine;
  try {
    new Array(-1);
  } catch (thrown) {
    fromEngine = Object.assign(thrown, { message: 'Invalid array length' });
  }
  return [error, { error }, fromEngine].map((value) =>
    util
      .inspect(value)
      .split('\n')
      .filter((line) => !/^\s+(at |\.\.\.)/.test(line)),
  );
};
export const inspectOptions = () => [
  util.inspect({ b: [{ c: 1 }], a: 'x' }, { depth: 0, sorted: true, colors: true }),
  util.inspect({ [util.inspect.custom]: () => 'mine' }),
  util.inspect.defaultOptions.depth,
];
export const formatting = () =>
  [
    ['%s|%d|%i|%f|%j|%O|%c|%%', 'a', '1.5', 2.5, '3.5', { a: 1 }, [1], 'css'],
    ['%s %s', { a: 1 }],
    [1, 'a', {}],
    ['%s', new Point()],
    ['%s', 1n],
    [],
  ].map((args) => util.format(...args));

export function kinds() {
  const names = Object.keys(types)
    .filter((name) => !/Float16|EventTarget/.test(name))
    .sort();
  return [...values(), new Error(), Promise.resolve(), new WeakMap(), new Set().values()].map((value) =>
    names.filter((name) => types[name](value)),
  );
}

export function equality() {
  const unequal = [
    [0, -0],
    [1, '1'],
    [new Point(), { x: 1 }],
    [{ a: undefined }, {}],
    [[1], [1, 2]],
    [new Set([{}, {}]), new Set([{}, []])],
    [new Error('a'), new Error('b')],
    [new Map([[1, 1]]), new Map([[1, 2]])],
    [new URL('http://a'), new URL('http://b')],
  ];
  const others = values();
  return [
    values().map((a) => others.map((b) => Number(util.isDeepStrictEqual(a, b))).join('')),
    unequal.map(([a, b]) => util.isDeepStrictEqual(a, b)),
  ];
}

export async function promises() {
  const own = () => {};
  const withCustom = Object.assign(() => {}, { [util.promisify.custom]: own });
  const half = util.promisify((n, done) => done(n < 0 ? new Error('negative') : null, n / 2));
  const falsy = await new Promise((resolve) => util.callbackify(() => Promise.reject(null))(resolve));
  return [
    await half(4),
    await half(-1).catch(String),
    await util.promisify(setTimeout)(1, 'slept'),
    util.promisify(withCustom) === own,
    util.promisify(half) === half,
    falsy.code,
    outcome(() => util.promisify(1)),
  ];
}

export const argumentLists = () => {
  const options = {
    verbose: { type: 'boolean', short: 'v' },
    tag: { type: 'string', multiple: true },
    port: { type: 'string', default: '80' },
  };
  return [['-v', '--tag=a', '--tag', 'b', 'file', '--', '-x'], ['--tag']].map((args) =>
    outcome(() => util.parseArgs({ args, options, allowPositionals: true })),
  );
};
export const dotenv = () =>
  util.parseEnv('# note\r\nA=1\r\nexport B = "x\\ny # z"\nC=\'a\nb\'\nD=plain text # note\nE=\nF=a=b');
export const terminalText = () => [
  util.styleText(['bold', 'red'], 'a', { validateStream: false }),
  util.styleText('red', 'a'),
  util.stripVTControlCharacters('\x1b[1ma\x1b[0m'),
];
export const small = () => [
  util.debuglog('snippet').enabled,
  util.deprecate((n) => n + 1, 'old')(1),
  util.toUSVString('\ud800'),
  util.getSystemErrorName(-2),
  util.TextEncoder === TextEncoder,
  util.types === types,
];

// @engine embedded
// @module node:util
// Many packages import this for `inherits` or `promisify` alone, so the large parts are linked at first use.
import { lazy, link, nextTick, require } from '../runtime';
import { checkSignal, checkType, coded, invalidValue, lacking } from './misuse';

type Callable = (this: unknown, ...args: unknown[]) => unknown;

function linked(unit: string, name: string): Callable {
  const call: Callable = (...args) => link<Record<string, Callable>>(unit)[name](...args);
  return Object.defineProperty(call, 'name', { value: name });
}

const inspectSettings = () => link<typeof import('./inspect')>('node/inspect').inspectSettings;

const formatValues = linked('node/inspect', 'format');

/** Most log lines are plain words, which are not worth the time that linking `inspect` takes. */
function format(...args: unknown[]): unknown {
  const plain = args.every((arg) => typeof arg === 'string' && !arg.includes('%'));
  return plain ? args.join(' ') : formatValues(...args);
}

const inspect = Object.assign(linked('node/inspect', 'inspect'), { custom: Symbol.for('nodejs.util.inspect.custom') });
for (const name of ['defaultOptions', 'colors', 'styles']) {
  Object.defineProperty(inspect, name, {
    get: () => Reflect.get(inspectSettings(), name),
    set: (value) => Reflect.set(inspectSettings(), name, value),
  });
}

const custom = Symbol.for('nodejs.util.promisify.custom');

function promisify(original: Callable): Callable {
  checkType(original, 'original', 'function');
  function promised(this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  }
  const own = Reflect.get(original, custom);
  if (own) checkType(own, 'util.promisify.custom', 'function');
  else Object.defineProperties(promised, Object.getOwnPropertyDescriptors(original));
  const result = own ?? promised;
  return Object.defineProperty(result, custom, { value: result, configurable: true });
}
promisify.custom = custom;

function callbackify(original: Callable): Callable {
  checkType(original, 'original', 'function');
  const falsy = (reason: unknown): Error =>
    Object.assign(coded(Error, 'ERR_FALSY_VALUE_REJECTION', 'Promise was rejected with falsy value'), { reason });
  return function (...args) {
    checkType(args.at(-1), 'last argument', 'function');
    const callback = (args.pop() as Callable).bind(this);
    (original.apply(this, args) as Promise<unknown>).then(
      (value) => nextTick(callback, null, value),
      (reason) => nextTick(callback, reason || falsy(reason)),
    );
  };
}

function inherits(child: Callable, parent: Callable): void {
  checkType(child, 'ctor', 'function');
  checkType(parent, 'superCtor', 'function');
  checkType(parent.prototype, 'superCtor.prototype', 'object');
  Object.defineProperty(child, 'super_', { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

function deprecate(original: Callable, message: string, code?: string): Callable {
  let warned = false;
  function deprecated(this: unknown, ...args: unknown[]): unknown {
    if (!warned) process.emitWarning(message, 'DeprecationWarning', code);
    warned = true;
    return new.target ? Reflect.construct(original, args, new.target) : original.apply(this, args);
  }
  if (original.prototype) deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

function debuglog(section: string): Callable {
  const name = section.toUpperCase();
  const patterns = 'NODE_DEBUG' in process.env ? String(process.env.NODE_DEBUG).toUpperCase().split(',') : [];
  const enabled = patterns.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : each === name));
  const print: Callable = (...args) =>
    enabled ? console.error(`${name} ${process.pid}: ${format(...args)}`) : undefined;
  return Object.assign(print, { enabled });
}

/** No stream here is a terminal, so text is styled only when that check is turned off. */
function styleText(styles: string | string[], text: string, options?: { validateStream?: boolean }): string {
  checkType(text, 'text', 'string');
  const { colors } = inspectSettings();
  const styled = [styles].flat().reduceRight((inner, style) => {
    if (style === 'none') return inner;
    const codes = colors[style];
    if (codes === undefined)
      throw invalidValue('format', style, `must be one of: '${Object.keys(colors).join("', '")}'`);
    return `\x1b[${codes[0]}m${inner}\x1b[${codes[1]}m`;
  }, text);
  return options?.validateStream === false ? styled : text;
}

async function aborted(signal: AbortSignal): Promise<void> {
  checkSignal(signal ?? null, 'signal');
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
}

function getSystemErrorName(errno: number): string {
  checkType(errno, 'err', 'number');
  const known = Object.entries((require('node:os') as typeof import('node:os')).constants.errno);
  return known.find(([, number]) => number === -errno)?.[0] ?? `Unknown system error ${errno}`;
}

const util = {
  ...lacking('node:util', ['MIMEType', 'MIMEParams', 'diff', 'getSystemErrorMap']),
  format,
  inspect,
  formatWithOptions: linked('node/inspect', 'formatWithOptions'),
  stripVTControlCharacters: linked('node/inspect', 'stripVTControlCharacters'),
  isDeepStrictEqual: linked('node/deep-equal', 'isDeepStrictEqual'),
  parseArgs: linked('node/util-parsers', 'parseArgs'),
  parseEnv: linked('node/util-parsers', 'parseEnv'),
  promisify,
  callbackify,
  inherits,
  deprecate,
  debuglog,
  debug: debuglog,
  styleText,
  aborted,
  getSystemErrorName,
  toUSVString: (value: unknown): string => `${value}`.toWellFormed(),
  // Deprecated, and still called by older packages.
  _extend: Object.assign,
  isArray: Array.isArray,
  isBoolean: (value: unknown): boolean => typeof value === 'boolean',
  isBuffer: (value: unknown): boolean => Buffer.isBuffer(value),
  isDate: (value: unknown): boolean => value instanceof Date,
  isError: (value: unknown): boolean => value instanceof Error,
  isFunction: (value: unknown): boolean => typeof value === 'function',
  isNull: (value: unknown): boolean => value === null,
  isNullOrUndefined: (value: unknown): boolean => value == null,
  isNumber: (value: unknown): boolean => typeof value === 'number',
  isObject: (value: unknown): boolean => typeof value === 'object' && value !== null,
  isPrimitive: (value: unknown): boolean => Object(value) !== value,
  isRegExp: (value: unknown): boolean => value instanceof RegExp,
  isString: (value: unknown): boolean => typeof value === 'string',
  isSymbol: (value: unknown): boolean => typeof value === 'symbol',
  isUndefined: (value: unknown): boolean => value === undefined,
};
lazy(util, 'types', () => require('node:util/types'), true);
for (const name of ['TextEncoder', 'TextDecoder'] as const) lazy(util, name, () => globalThis[name], true);

export default util;

import { isLinked, require } from './link';
import { type Level, log } from './loop';

// Node's formatting comes from a package. When that cannot be had, it is not waited for again at every line.
let lacksPackage = false;

/** Logging must not fail a call, so where Node's formatting is missing or throws, a simpler one stands in. */
function render(args: unknown[], asNode: (util: typeof import('node:util')) => string): string {
  if (!lacksPackage) {
    try {
      return asNode(require('node:util') as typeof import('node:util'));
    } catch {
      lacksPackage = !isLinked('node/inspect');
    }
  }
  const [first, ...rest] = args;
  if (typeof first !== 'string' || rest.length === 0) return args.map(simpleText).join(' ');
  const filled = first.replace(/%[sdifjoO%]/g, (mark) => {
    if (mark === '%%') return '%';
    return rest.length > 0 ? simpleText(rest.shift()) : mark;
  });
  return [filled, ...rest.map(simpleText)].join(' ');
}

function simpleText(value: unknown): string {
  try {
    if (typeof value !== 'object' || value instanceof Error) return String(value);
    return JSON.stringify(value, (_, part) => {
      if (part instanceof Map || part instanceof Set) return [...part];
      return typeof part === 'bigint' || part instanceof Error || part instanceof RegExp ? String(part) : part;
    });
  } catch {
    return `[${typeof value} that cannot be shown]`;
  }
}

/** `util.format`, but it never throws. */
export function formatLog(...args: unknown[]): string {
  return args.length === 1 && typeof args[0] === 'string' ? args[0] : render(args, (util) => util.format(...args));
}

/** `util.inspect`, but it never throws. */
export function inspectLog(value: unknown, options?: object): string {
  return render([value], (util) => util.inspect(value, options));
}

function print(level: Level): (...args: unknown[]) => void {
  return (...args) => log(level, formatLog(...args));
}

const counts = new Map<string, number>();
const starts = new Map<string, number>();
const info = print('info');
const error = print('error');
const nothing = (): void => {};

function timeLog(label = 'default', ...args: unknown[]): void {
  const start = starts.get(label);
  if (start !== undefined) info('%s: %dms', label, Date.now() - start, ...args);
}

export const console = {
  log: info,
  info,
  debug: print('debug'),
  warn: print('warning'),
  error,
  dir: (value: unknown, options?: object): void => info(inspectLog(value, options)),
  dirxml: info,
  table: (rows: unknown): void => info(rows),
  group: info,
  groupCollapsed: info,
  groupEnd: nothing,
  clear: nothing,
  trace: (...args: unknown[]): void => error('Trace:', ...args, `\n${new Error().stack}`),
  assert(holds: unknown, ...args: unknown[]): void {
    if (!holds) error('Assertion failed', ...args);
  },
  count(label = 'default'): void {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    info('%s: %d', label, counts.get(label));
  },
  countReset: (label = 'default'): void => void counts.delete(label),
  time: (label = 'default'): void => void starts.set(label, Date.now()),
  timeLog,
  timeEnd(label = 'default'): void {
    timeLog(label);
    starts.delete(label);
  },
};

import { require } from './link';
import { type Level, log } from './loop';

function print(level: Level): (...args: unknown[]) => void {
  return (...args) => {
    const plain = args.length === 1 && typeof args[0] === 'string';
    log(level, plain ? (args[0] as string) : (require('node:util') as typeof import('node:util')).format(...args));
  };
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
  dir: (value: unknown, options?: object): void =>
    info((require('node:util') as typeof import('node:util')).inspect(value, options)),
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

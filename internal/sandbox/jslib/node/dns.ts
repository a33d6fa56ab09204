// @module node:dns
import { checkCallback, nextTick } from '../runtime';
import promises, { type Address, queries, resolverWith } from './dns-promises';

type Ask = (name: string, option?: never) => Promise<unknown>;

/** `spread` turns a result into the callback's arguments. */
function withCallback(ask: Ask, spread = (result: never): unknown[] => [result]): (...args: unknown[]) => void {
  const method = (...args: unknown[]): void => {
    const callback = args.pop() as (...results: unknown[]) => void;
    checkCallback(callback);
    ask(...(args as [string])).then(
      (result) => nextTick(callback, null, ...spread(result as never)),
      (error) => nextTick(callback, error),
    );
  };
  return Object.assign(method, { [Symbol.for('nodejs.util.promisify.custom')]: ask });
}

const methods = Object.fromEntries(Object.entries(queries).map(([name, ask]) => [name, withCallback(ask)]));

export default {
  ...promises,
  ...methods,
  lookup: withCallback(promises.lookup, (found: Address | Address[]) =>
    Array.isArray(found) ? [found] : [found.address, found.family],
  ),
  Resolver: resolverWith(methods),
  promises,
  ADDRCONFIG: 32,
  ALL: 16,
  V4MAPPED: 8,
};

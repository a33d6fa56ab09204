// Web and Node APIs are separate units, which the host hands over when they are first used.
import { builtins, globals } from 'toolrack:library';
import { engine, v8 } from './engine';

const units = new Map<string, { exports: object }>();

/** Makes a unit that is already running available to the others. */
export function provide(unit: string, exports: object): void {
  units.set(unit, { exports });
}

/** Returns the exports of a unit, such as `web/url`. */
export function link<T = Record<string, unknown>>(unit: string): T {
  let module = units.get(unit);
  if (module === undefined) {
    const run = engine.link(unit);
    module = { exports: {} };
    units.set(unit, module);
    try {
      run(module, (name) => (name.startsWith('unit:') ? link(name.slice('unit:'.length)) : require(name)));
    } catch (error) {
      units.delete(unit);
      throw error;
    }
  }
  return module.exports as T;
}

export const isLinked = (unit: string): boolean => units.has(unit);

/** The names that `require` knows, each of Node's with its `node:` prefix. */
export const builtinNames = (): string[] => Object.keys(builtins);

/** Returns a built-in module: the default export of its unit, or else all its exports. */
export function require(name: string): unknown {
  const known = [name, `node:${name}`].find((candidate) => Object.hasOwn(builtins, candidate));
  if (known === undefined) {
    throw Object.assign(new Error(`Cannot find module '${name}'`), { code: 'MODULE_NOT_FOUND' });
  }
  const unit = builtins[known];
  if (unit === '') return link<{ unsupported(name: string): unknown }>('modules/unsupported').unsupported(known);
  if (unit === 'engine') return v8?.module(known);
  const exports = link(unit);
  return exports.default ?? exports;
}

/** Defines a property whose value is made when it is first read. */
export function lazy(target: object, name: PropertyKey, make: () => unknown, enumerable = false): void {
  function set(this: object, value: unknown): void {
    // Assigning to an heir of the target gives the heir a property of its own.
    const isListed = enumerable || this !== target;
    Reflect.defineProperty(this, name, { value, writable: true, configurable: true, enumerable: isListed });
  }
  const get = (): unknown => {
    const value = make();
    set.call(target, value);
    return value;
  };
  Object.defineProperty(target, name, { get, set, configurable: true, enumerable });
}

/** Gives a realm the globals that units declare with `@globals`. `Date.prototype.toLocaleString` is the export `Date_prototype_toLocaleString`. */
export function linkGlobals(global: typeof globalThis): void {
  for (const [path, unit] of globals) {
    let target = global as object;
    const last = path.length - 1;
    for (let i = 0; i < last; i++) target = (target as Record<string, object>)[path[i]];
    lazy(target, path[last], () => link(unit)[path.join('_')]);
  }
}

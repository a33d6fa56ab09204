import { notSupported } from '../node/misuse';

/**
 * Stands in for a module of Node's that the sandbox lacks. Packages import many that they seldom use, so any name
 * can be imported, and even extended as a class. Calling one throws.
 */
export function unsupported(module: string): object {
  const members = new Proxy<Record<string | symbol, unknown>>(
    {},
    {
      get(known, key) {
        if (typeof key === 'symbol' || key in known || key === 'then' || key === '__esModule') return known[key];
        known[key] = notSupported(`${module}.${key}`);
        return known[key];
      },
    },
  );
  // The bundler copies a module's own properties, and keeps its prototype.
  return Object.create(members);
}

/**
 * Stands in for a module of Node's that the sandbox lacks. Packages import many that they seldom use, so any name
 * can be imported, and even extended as a class. Calling one throws.
 */
export function unsupported(module: string): object {
  const memberOf = (name: string): unknown =>
    function notSupported(): never {
      const message = `${name} is not supported in toolrack's sandbox`;
      throw Object.assign(new Error(message), { code: 'ERR_NOT_SUPPORTED' });
    };
  const members = new Proxy(
    {},
    {
      get: (target, key) =>
        typeof key === 'symbol' || key in target || key === 'then' || key === '__esModule'
          ? Reflect.get(target, key)
          : memberOf(`${module}.${key}`),
    },
  );
  // The bundler copies a module's own properties, and keeps its prototype.
  return Object.create(members);
}

// What Node's JavaScript has and the engine's lacks.

/** Fills the gaps that every realm needs at once. Larger ones are units with `@globals`. */
export function completeLanguage(global: typeof globalThis): void {
  for (const name of ['dispose', 'asyncDispose']) {
    if (!(name in global.Symbol)) Object.defineProperty(global.Symbol, name, { value: Symbol.for(`Symbol.${name}`) });
  }
  global.Error.stackTraceLimit = 10;
  global.Error.captureStackTrace = (target: object): void => {
    Object.defineProperty(target, 'stack', { value: new Error().stack, writable: true, configurable: true });
  };
}

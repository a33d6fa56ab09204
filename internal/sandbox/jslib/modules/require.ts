// @module toolrack:require
// Finds modules while a tool runs, for the calls that the bundler cannot follow. Its requires.go writes the tables.
import { builtinNames, reportError, requestSync, require, v8 } from '../runtime';

/** A file that the bundler has found. If it is in the bundle, one of the functions loads it. */
interface Known {
  file: string;
  require?(): unknown;
  import?(): Promise<unknown>;
}

const paths = () => require('node:path') as typeof import('node:path');
const files = () => require('node:fs') as typeof import('node:fs');
const urls = () => require('node:url') as typeof import('node:url');

/** For each file that asks, what its names mean. */
const tables = new Map<string, Map<string, Known>>();
const bundled = new Map<string, Known>();
const cache: Record<string, { exports: unknown }> = Object.create(null);

/** Takes a file's table, and returns its `require`. */
export function register(from: string, table: Record<string, Known>): unknown {
  tables.set(from, new Map(Object.entries(table)));
  for (const known of Object.values(table)) bundled.set(known.file, { ...bundled.get(known.file), ...known });
  return requireFor(from);
}

const isBuiltin = (name: string): boolean => builtinNames().some((known) => known === name || known === `node:${name}`);
const inPackage = (file: string): boolean => /[\\/]node_modules[\\/]/.test(file);

function notFound(name: string, advice = ''): Error {
  return Object.assign(new Error(`Cannot find module '${name}'${advice}`), { code: 'MODULE_NOT_FOUND' });
}

const computed = ': a tool is bundled before it runs, so write the name of a module out in full. Use import instead.';

/** Returns the file that a path in a package means, with the endings that Node tries. */
function complete(path: string): string | undefined {
  const candidates = ['', '.js', '.json', '.node', '/index.js', '/index.json'].map((ending) => path + ending);
  return candidates.find((file) => bundled.has(file) || (files().existsSync(file) && files().statSync(file).isFile()));
}

/** Looks for a package's name in every table, as Node would find one that npm has hoisted. */
function findPackage(name: string): string | undefined {
  const [, root, subpath] = /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(name) as RegExpExecArray;
  for (const table of tables.values()) if (table.has(name)) return table.get(name)?.file;
  const folder = paths().normalize(`/node_modules/${root}/`);
  const inside = [...bundled.keys(), ...tables.keys()].find((file) => file.includes(folder));
  if (inside === undefined || subpath === '') return undefined;
  return complete(paths().join(inside.slice(0, inside.lastIndexOf(folder)), folder, subpath));
}

function find(from: string, name: string): string {
  if (isBuiltin(name)) return name;
  let file = tables.get(from)?.get(name)?.file;
  if (file !== undefined) return file;
  if (name.startsWith('.') || paths().isAbsolute(name)) {
    file = paths().resolve(from, /[\\/]$/.test(from) ? '.' : '..', name);
    if (inPackage(file)) file = complete(file);
    else if (!bundled.has(file) && !file.endsWith('.json')) file = undefined;
  } else {
    file = findPackage(name);
  }
  if (file === undefined) throw notFound(name, inPackage(from) ? '' : computed);
  return file;
}

/** Returns the exports of a native addon, if the host allows it. */
export function addon(file: string): unknown {
  requestSync('addon.check', { path: file });
  if (v8 === undefined) {
    const message = `${paths().basename(file)} is a native addon, which needs engine = "v8"`;
    throw Object.assign(new Error(message), { code: 'ERR_NOT_SUPPORTED' });
  }
  if (!(file in cache)) {
    const module = { exports: {} };
    // Deno gives an addon the global of this name, which Node does not have.
    const global = globalThis as { reportError?: unknown };
    global.reportError = reportError;
    try {
      v8.module<NodeJS.Process>('node:process').dlopen(module, file);
    } finally {
      delete global.reportError;
    }
    cache[file] = module;
  }
  return cache[file].exports;
}

function read(file: string, name: string): string {
  try {
    return files()
      .readFileSync(file, 'utf8')
      .replace(/^\ufeff?(#!.*)?/, '');
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ENOENT' ? notFound(name) : error;
  }
}

function load(file: string, name: string): unknown {
  if (isBuiltin(file)) return require(file);
  const known = bundled.get(file)?.require;
  if (known !== undefined) return known();
  if (file.endsWith('.node')) return addon(file);
  if (file.endsWith('.json')) cache[file] ??= { exports: JSON.parse(read(file, name)) };
  if (file in cache) return cache[file].exports;
  if (!inPackage(file)) throw notFound(name, computed);
  const run = new Function('exports', 'require', 'module', '__filename', '__dirname', 'Deno', read(file, name));
  const module = { exports: {} };
  cache[file] = module;
  try {
    run.call(module.exports, module.exports, requireFor(file), module, file, paths().dirname(file));
  } catch (error) {
    delete cache[file];
    throw error;
  }
  return module.exports;
}

/** Returns the `require` of a file. Its further members stand in for `import()` and `import.meta.resolve`. */
export function requireFor(from: string): (name: string) => unknown {
  const resolve = (name: string): string => find(from, name);
  return Object.assign((name: string) => load(resolve(name), name), {
    resolve: Object.assign(resolve, { paths: (): string[] => [] }),
    cache,
    extensions: {},
    main: undefined,
    resolveURL(name: string): string {
      if (isBuiltin(name)) return name.includes(':') ? name : `node:${name}`;
      if (/^[./]|^\w+:/.test(name)) return new URL(name, urls().pathToFileURL(from)).href;
      return urls().pathToFileURL(resolve(name)).href;
    },
    async import(specifier: unknown): Promise<unknown> {
      const name = String(specifier);
      let file: string;
      try {
        file = resolve(name.startsWith('file:') ? urls().fileURLToPath(name) : name);
      } catch (error) {
        throw Object.assign(error as Error, { code: 'ERR_MODULE_NOT_FOUND' });
      }
      const known = bundled.get(file)?.import;
      if (known !== undefined) return known();
      const exports = load(file, name) as { __esModule?: boolean } | undefined;
      return exports?.__esModule ? exports : { ...exports, default: exports };
    },
  });
}

// @module node:module
import { builtinNames, require } from '../runtime';
import { coded, invalidValue, lacking } from './misuse';

const paths = () => require('node:path') as typeof import('node:path');

const prefixOnly = ['sea', 'sqlite', 'test', 'test/reporters'];

const builtinModules = builtinNames()
  .filter((name) => name.startsWith('node:'))
  .map((name) => name.slice('node:'.length))
  .filter((name) => !prefixOnly.includes(name))
  .sort();

function isBuiltin(name: string): boolean {
  return builtinModules.includes(name) || (String(name).startsWith('node:') && builtinNames().includes(name));
}

function notFound(name: string): Error {
  const advice = 'a tool is bundled before it runs, so createRequire reaches only built-in modules and JSON files';
  return coded(Error, 'MODULE_NOT_FOUND', `Cannot find module '${name}': ${advice}. Use import instead.`);
}

const cache: Record<string, { exports: unknown }> = Object.create(null);

function readJSON(file: string, name: string): unknown {
  try {
    const text = (require('node:fs') as typeof import('node:fs')).readFileSync(file, 'utf8');
    return JSON.parse(text.replace(/^\ufeff/, ''));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw coded(Error, 'MODULE_NOT_FOUND', `Cannot find module '${name}'`);
  }
}

function createRequire(from: string | URL): (name: string) => unknown {
  const isURL = String(from).startsWith('file:');
  if (!isURL && !(typeof from === 'string' && paths().isAbsolute(from))) {
    throw invalidValue('filename', from, 'must be a file URL object, file URL string, or absolute path string');
  }
  const resolve = (name: string): string => {
    if (isBuiltin(name)) return name;
    if (!name.endsWith('.json') || !(name.startsWith('.') || paths().isAbsolute(name))) throw notFound(name);
    const file = isURL ? (require('node:url') as typeof import('node:url')).fileURLToPath(from) : (from as string);
    return paths().resolve(file, /[\\/]$/.test(file) ? '.' : '..', name);
  };
  const load = (name: string): unknown => {
    if (isBuiltin(name)) return require(name);
    const file = resolve(name);
    cache[file] ??= { exports: readJSON(file, name) };
    return cache[file].exports;
  };
  return Object.assign(load, { resolve, cache, extensions: {}, main: undefined });
}

const members = {
  ...lacking('node:module', ['register', 'registerHooks', 'SourceMap', 'stripTypeScriptTypes', 'findPackageJSON']),
  builtinModules,
  isBuiltin,
  createRequire,
  findSourceMap: (): undefined => undefined,
  syncBuiltinESMExports(): void {},
};

const { Module } = lacking('node:module', ['Module']);

export default Object.assign(Module, members, { Module });

// @module node:module
import { requireFor } from '../modules/require';
import { builtinNames, require } from '../runtime';
import { invalidValue, lacking } from './misuse';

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

function createRequire(from: string | URL): (name: string) => unknown {
  const isURL = String(from).startsWith('file:');
  if (!isURL && !(typeof from === 'string' && paths().isAbsolute(from))) {
    throw invalidValue('filename', from, 'must be a file URL object, file URL string, or absolute path string');
  }
  return requireFor(isURL ? (require('node:url') as typeof import('node:url')).fileURLToPath(from) : (from as string));
}

const members = {
  ...lacking('node:module', ['registerHooks', 'SourceMap', 'stripTypeScriptTypes', 'findPackageJSON']),
  builtinModules,
  isBuiltin,
  createRequire,
  findSourceMap: (): undefined => undefined,
  // Telemetry registers a loader at its start. Every import has been bundled by then, so there is none for it to see.
  register(): void {},
  syncBuiltinESMExports(): void {},
};

const { Module } = lacking('node:module', ['Module']);

export default Object.assign(Module, members, { Module });

// @module toolrack:packages
// Lets a toolset's script use the files of its packages, which on V8 are a script of their own.
import { link } from '../runtime';

/** What the bundler makes of a package's file that the project imports. */
interface PackageFile {
  /** Runs the file, unless it has run. For CommonJS it returns the exports. */
  load(): unknown;
  /** The exports of an ES module. */
  namespace: { default?: unknown };
  /** Set if `load` is one of async-modules, which the importer has to wait for. */
  awaits: boolean;
}

const files = link<Record<string, PackageFile>>('packages');

export const loader = (key: string): PackageFile['load'] => files[key].load;

/** Returns the live exports of an ES module, with the default one as `__default`. It runs one that does not await. */
export function bindings(key: string): object {
  const { load, namespace, awaits } = files[key];
  if (!awaits) load();
  const members = { ...Object.getOwnPropertyDescriptors(namespace), __default: { get: () => namespace.default } };
  return Object.create(null, members);
}

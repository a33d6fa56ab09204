// @module node:fs
import { checkCallback, lazy } from '../runtime';
import { misuse, type Options } from './fs/arguments';
import { constants } from './fs/constants';
import * as content from './fs/content';
import { cp } from './fs/copy';
import * as entries from './fs/entries';
import { Dir, glob, opendir, readdir } from './fs/folders';
import { open, streams, writingPieces } from './fs/handle';
import { Dirent, Stats } from './fs/stats';
import { callbackForm, type Operation, promiseForm, runAsync, runSync, syncForm } from './fs/steps';

const { ifThere, ...onEntries } = entries;
const { readFile, writeFile, appendFile, truncate, read, readv, write, writev, ...onDescriptors } = content;
const onPaths = { ...onEntries, readFile, writeFile, appendFile, truncate, readdir, opendir, glob, cp };
const custom = Symbol.for('nodejs.util.promisify.custom');

const fs: Record<string, unknown> = {};
const promises: Record<string, unknown> = { constants };

for (const [name, operation] of Object.entries<Operation>({ ...onPaths, ...onDescriptors })) {
  fs[name] = callbackForm(operation);
  fs[`${name}Sync`] = syncForm(operation);
  if (name in onPaths) promises[name] = promiseForm(operation);
}

// These have two results: a count, and the buffer that they were given.
for (const [name, operation] of Object.entries<Operation<never[], object>>({ read, readv, write, writev })) {
  fs[name] = Object.assign(callbackForm(operation, Object.values), { [custom]: promiseForm(operation) });
  fs[`${name}Sync`] = (...args: never[]): unknown => Object.values(runSync(operation(...args)))[0];
}

for (const name of ['stat', 'lstat'] as const) {
  fs[`${name}Sync`] = (path: unknown, options?: Options): Stats | undefined => {
    const steps = onEntries[name](path, options);
    return runSync(options?.throwIfNoEntry === false ? ifThere(steps) : steps);
  };
}

for (const name of ['realpath', 'realpathSync']) Object.assign(fs[name] as object, { native: fs[name] });

// A denial is still reported: the host has seen it.
function* exists(path: unknown): ReturnType<Operation<[], boolean>> {
  try {
    yield* entries.access(path);
    return true;
  } catch {
    return false;
  }
}

const unsupported = (name: string) =>
  function unavailable(): never {
    return misuse().notSupported(`fs.${name}`)();
  };
for (const name of ['watch', 'watchFile', 'unwatchFile', 'statfs', 'statfsSync', 'lutimes', 'lutimesSync']) {
  fs[name] = unsupported(name);
}

Object.assign(promises, {
  open,
  writeFile: writingPieces(writeFile, 'w'),
  appendFile: writingPieces(appendFile, 'a'),
  async *glob(patterns: unknown, options?: unknown): AsyncGenerator<unknown> {
    yield* await runAsync(glob(patterns, options));
  },
  watch: unsupported('promises.watch'),
  statfs: unsupported('promises.statfs'),
  lutimes: unsupported('promises.lutimes'),
});

const { F_OK, R_OK, W_OK, X_OK } = constants;
Object.assign(fs, {
  constants,
  F_OK,
  R_OK,
  W_OK,
  X_OK,
  promises,
  Dir,
  Dirent,
  Stats,
  close: (fd: unknown, callback: unknown = () => {}): void => callbackForm(content.close)(fd, callback),
  existsSync: syncForm(exists),
  exists: Object.assign(
    (path: unknown, callback: (found: boolean) => void): void => {
      checkCallback(callback);
      callbackForm(exists)(path, (_: unknown, found: boolean) => callback(found));
    },
    { [custom]: promiseForm(exists) },
  ),
  createReadStream: (path: unknown, options?: unknown): unknown => streams().createReadStream(path, options),
  createWriteStream: (path: unknown, options?: unknown): unknown => streams().createWriteStream(path, options),
  openAsBlob: async (path: unknown, options?: BlobPropertyBag): Promise<Blob> =>
    new Blob([(await runAsync(readFile(path))) as BlobPart], options),
});
lazy(fs, 'ReadStream', () => streams().ReadStream, true);
lazy(fs, 'WriteStream', () => streams().WriteStream, true);

export default fs as unknown as typeof import('node:fs');

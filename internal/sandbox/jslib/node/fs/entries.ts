// The operations on a path that do not read or write what is in a file.
import { integerOf, modeOf, nameIn, type Options, optionsOf, pathOf, secondsOf } from './arguments';
import { Stats } from './stats';
import { type Steps, unless } from './steps';

function* statPath(path: unknown, noFollow: boolean, options?: Options): Steps<Stats> {
  return new Stats((yield ['file.stat', { path: pathOf(path), noFollow }]).value, options?.bigint);
}

export const stat = (path: unknown, options?: Options): Steps<Stats> => statPath(path, false, options);
export const lstat = (path: unknown, options?: Options): Steps<Stats> => statPath(path, true, options);
export const ifThere = <T>(steps: Steps<T>): Steps<T | undefined> => unless(['ENOENT', 'ENOTDIR'], steps);

export function* access(path: unknown, mode?: number): Steps<void> {
  yield ['file.access', { path: pathOf(path), mode: integerOf(mode ?? 0, 'mode', 0, 7) }];
}

function naming(op: string) {
  return function* (path: unknown, options?: unknown): Steps<string | Buffer> {
    return nameIn(optionsOf(options), (yield [op, { path: pathOf(path) }]).value);
  };
}

export const realpath = naming('file.realpath');
export const readlink = naming('file.readlink');
export const mkdtemp = naming('file.mkdtemp');

export function* mkdir(path: unknown, given?: Options | number | string): Steps<string | undefined> {
  const { recursive, mode }: Options = typeof given === 'object' ? { ...given } : { mode: given };
  return (yield ['file.mkdir', { path: pathOf(path), recursive, mode: modeOf(mode, 0o777) }]).value;
}

export function* rm(path: unknown, options?: Options): Steps<void> {
  yield ['file.rm', { path: pathOf(path), recursive: options?.recursive, force: options?.force }];
}

export function* rmdir(path: unknown, options?: Options): Steps<void> {
  if (options?.recursive && (yield* lstat(path)).isDirectory()) yield* rm(path, options);
  else yield ['file.rmdir', { path: pathOf(path) }];
}

export function* unlink(path: unknown): Steps<void> {
  yield ['file.unlink', { path: pathOf(path) }];
}

function between(op: string, fromName: string, toName: string) {
  return function* (from: unknown, to: unknown, flags?: unknown): Steps<void> {
    yield [op, { path: pathOf(from, fromName), dest: pathOf(to, toName), flags: Number(flags) || 0 }];
  };
}

export const rename = between('file.rename', 'oldPath', 'newPath');
export const link = between('file.link', 'existingPath', 'newPath');
export const symlink = between('file.symlink', 'target', 'path');
export const copyFile = between('file.copyfile', 'src', 'dest');

export function* chmod(path: unknown, mode: unknown): Steps<void> {
  yield ['file.chmod', { path: pathOf(path), mode: modeOf(mode) }];
}

function owning(noFollow: boolean) {
  return function* (path: unknown, uid: unknown, gid: unknown): Steps<void> {
    yield [
      'file.chown',
      { path: pathOf(path), uid: integerOf(uid, 'uid', -1), gid: integerOf(gid, 'gid', -1), noFollow },
    ];
  };
}

export const chown = owning(false);
export const lchown = owning(true);

export function* utimes(path: unknown, atime: unknown, mtime: unknown): Steps<void> {
  yield ['file.utime', { path: pathOf(path), atime: secondsOf(atime), mtime: secondsOf(mtime) }];
}

import { misuse, pathOf, paths } from './arguments';
import { chmod, copyFile, ifThere, lstat, mkdir, readlink, stat, symlink, unlink, utimes } from './entries';
import { readdir } from './folders';
import type { Steps } from './steps';

type CopyOptions = import('node:fs').CopyOptions;

function refusal(code: string, message: string): Error {
  return Object.assign(misuse().coded(Error, `ERR_FS_${code}`, message), { syscall: 'cp' });
}

/** Every step is one that the tool could take itself, so the guard sees each file. */
export function* cp(source: unknown, target: unknown, options: CopyOptions = {}): Steps<void> {
  const [from, to] = [pathOf(source, 'src'), pathOf(target, 'dest')];
  const { resolve, dirname, sep } = paths();
  const isInside = `${resolve(to)}${sep}`.startsWith(`${resolve(from)}${sep}`);
  yield* (options.dereference ? stat : lstat)(from);
  if (isInside) throw refusal('CP_EINVAL', `Cannot copy ${from} to itself, or to a subdirectory of self ${to}`);
  yield* copy(from, to, options, dirname(to));
}

function* copy(from: string, to: string, options: CopyOptions, parent?: string): Steps<void> {
  if (options.filter && !(yield { value: options.filter(from, to) }).value) return;
  const { join, resolve, dirname } = paths();
  const inspect = options.dereference ? stat : lstat;
  const source = yield* inspect(from);
  if (source.isDirectory() && !options.recursive) {
    throw refusal('EISDIR', `Recursive option not enabled, cannot copy a directory: ${from}`);
  }
  if (parent !== undefined) yield* mkdir(parent, { recursive: true });
  const existing = yield* ifThere(inspect(to));
  if (existing && source.isDirectory() !== existing.isDirectory()) {
    throw source.isDirectory()
      ? refusal('CP_DIR_TO_NON_DIR', `Cannot overwrite non-directory ${to} with directory ${from}`)
      : refusal('CP_NON_DIR_TO_DIR', `Cannot overwrite directory ${to} with non-directory ${from}`);
  }
  if (source.isDirectory()) {
    const names = (yield* readdir(from)) as string[];
    if (!existing) yield* mkdir(to);
    for (const name of names) yield* copy(join(from, name), join(to, name), options);
    if (!existing && (yield* stat(to)).mode !== source.mode) yield* chmod(to, source.mode);
  } else if (source.isSymbolicLink()) {
    const link = (yield* readlink(from)) as string;
    if (existing?.isSymbolicLink()) yield* unlink(to);
    yield* symlink(options.verbatimSymlinks ? link : resolve(dirname(from), link), to);
  } else if (!existing || (options.force ?? true)) {
    if (existing?.isSymbolicLink()) yield* unlink(to);
    yield* copyFile(from, to, options.mode);
    if (options.preserveTimestamps) yield* utimes(to, source.atimeMs / 1000, source.mtimeMs / 1000);
  } else if (options.errorOnExist) {
    throw refusal('CP_EEXIST', `Target already exists: ${to}`);
  }
}

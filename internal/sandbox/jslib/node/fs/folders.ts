// Listing and searching folders.
import { native } from '../../runtime';
import { misuse, nameIn, type Options, optionsOf, pathOf, paths } from './arguments';
import { Dirent } from './stats';
import { callbackForm, runAsync, runSync, type Steps } from './steps';

interface Listing {
  names: string[];
  /** A digit for each name. */
  types: string;
}

/** `nested` says that the names may be paths below `folder`. */
function direntsOf({ names, types }: Listing, folder: string, nested: boolean, options: Options): Dirent[] {
  if (!nested && !options.encoding) {
    const entries: Dirent[] = [];
    for (let i = 0; i < names.length; i++) entries[i] = new Dirent(names[i], +types[i], folder);
    return entries;
  }
  const path = paths();
  return names.map((name, i) => {
    if (!name.includes(path.sep)) return new Dirent(nameIn(options, name), +types[i], folder);
    const parent = path.isAbsolute(name) ? path.dirname(name) : path.join(folder, path.dirname(name));
    return new Dirent(nameIn(options, path.basename(name)), +types[i], parent);
  });
}

export function* readdir(given: unknown, givenOptions?: unknown): Steps<(string | Buffer | Dirent)[]> {
  const [path, options] = [pathOf(given), optionsOf(givenOptions)];
  const recursive = Boolean(options.recursive);
  const listing: Listing = (yield ['file.readdir', { path, recursive }]).value;
  if (options.withFileTypes) return direntsOf(listing, path, recursive, options);
  return options.encoding ? listing.names.map((name) => nameIn(options, name)) : listing.names;
}

export class Dir {
  /** In reverse order. Undefined once it is closed. */
  #left: Dirent[] | undefined;

  constructor(
    readonly path: string,
    entries: Dirent[],
  ) {
    this.#left = entries.reverse();
  }

  *#take(closing: boolean): Steps<Dirent | null | undefined> {
    const left = (yield { value: this.#left }).value as Dirent[] | undefined;
    if (left === undefined) throw misuse().coded(Error, 'ERR_DIR_CLOSED', 'Directory handle was closed');
    if (!closing) return left.pop() ?? null;
    this.#left = undefined;
  }

  #later(closing: boolean, callback?: unknown): Promise<unknown> | undefined {
    if (callback === undefined) return runAsync(this.#take(closing));
    callbackForm(() => this.#take(closing))(callback);
  }

  read(callback?: unknown): Promise<unknown> | undefined {
    return this.#later(false, callback);
  }

  close(callback?: unknown): Promise<unknown> | undefined {
    return this.#later(true, callback);
  }

  readSync(): Dirent | null | undefined {
    return runSync(this.#take(false));
  }

  closeSync(): void {
    runSync(this.#take(true));
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#left = undefined;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#left = undefined;
  }
}

export function* opendir(path: unknown, options?: unknown): Steps<Dir> {
  try {
    return new Dir(pathOf(path), (yield* readdir(path, { ...optionsOf(options), withFileTypes: true })) as Dirent[]);
  } catch (error) {
    const failure = error as NodeJS.ErrnoException;
    if (failure.syscall !== 'scandir') throw error;
    throw Object.assign(failure, { syscall: 'opendir', message: failure.message.replace('scandir', 'opendir') });
  }
}

interface GlobOptions {
  cwd?: unknown;
  exclude?: string[] | ((entry: string | Dirent) => boolean);
}

export function* glob(patterns: unknown, given?: unknown): Steps<(string | Dirent)[]> {
  const { cwd = '.', exclude = [], withFileTypes } = optionsOf<GlobOptions>(given);
  const folder = pathOf(cwd, 'options.cwd');
  const found = new Map<string, string | Dirent>();
  const matches = native<(pattern: string, name: string) => boolean>('glob.match');
  const path = paths();
  /** What is in an excluded folder is excluded too. */
  const isExcluded = (name: string, entry: string | Dirent): boolean => {
    const own = Array.isArray(exclude)
      ? exclude.some((p) => matches(p, name.replaceAll(path.sep, '/')))
      : exclude(entry);
    const parent = path.dirname(name);
    if (own || parent === '.' || parent === name) return own;
    return isExcluded(parent, withFileTypes ? direntsOf({ names: [parent], types: '2' }, folder, true, {})[0] : parent);
  };
  for (const pattern of Array.isArray(patterns) ? patterns : [patterns]) {
    misuse().checkType(pattern, 'patterns', 'string');
    if (/[?*+@!]\(/.test(pattern)) misuse().notSupported(`The extended pattern ${pattern}, in fs.glob,`)();
    const listing: Listing = (yield ['file.glob', { path: folder, pattern }]).value;
    const entries = withFileTypes ? direntsOf(listing, folder, true, {}) : listing.names;
    for (const [i, name] of listing.names.entries()) {
      if ((Array.isArray(exclude) && exclude.length === 0) || !isExcluded(name, entries[i]))
        found.set(name, entries[i]);
    }
  }
  return [...found.values()];
}

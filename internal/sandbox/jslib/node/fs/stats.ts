import { constants } from './constants';

const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK } = constants;

/** The bits of a mode for each of libuv's kinds of entry. */
const kinds = [0, S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK];
const questions = ['File', 'Directory', 'SymbolicLink', 'FIFO', 'Socket', 'CharacterDevice', 'BlockDevice'] as const;
type Kind = Record<`is${(typeof questions)[number]}`, () => boolean>;

const counts = ['dev', 'mode', 'nlink', 'uid', 'gid', 'rdev', 'blksize', 'ino', 'size', 'blocks'] as const;
const times = ['atime', 'mtime', 'ctime', 'birthtime'] as const;
const fields = [...counts, ...times.map((time) => `${time}Ms`)];

export interface Stats extends Kind, Record<(typeof counts)[number] | `${(typeof times)[number]}Ms`, number> {}

// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the members are made from the tables above
export class Stats {
  constructor(values: number[] = [], bigint = false) {
    const self = this as unknown as Record<string, number | bigint>;
    for (let i = 0; i < values.length; i++) self[fields[i]] = bigint ? BigInt(Math.floor(values[i])) : values[i];
    if (!bigint) return;
    for (const [i, time] of times.entries())
      self[`${time}Ns`] = BigInt(Math.round(values[counts.length + i] * 1e3)) * 1000n;
  }
}

for (const time of times) {
  const set = (stats: Stats, value: Date): Date => {
    Object.defineProperty(stats, time, { value, writable: true, enumerable: true, configurable: true });
    return value;
  };
  Object.defineProperty(Stats.prototype, time, {
    enumerable: true,
    configurable: true,
    get(this: Stats): Date {
      return set(this, new Date(Math.round(Number(this[`${time}Ms`]))));
    },
    set(this: Stats, value: Date): void {
      set(this, value);
    },
  });
}

const kind = Symbol('type');

export interface Dirent extends Kind {
  name: string | Buffer;
  parentPath: string;
  [kind]: number;
}

// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: declared fields would double the cost of a listing
export class Dirent {
  constructor(name: string | Buffer, type: number, parentPath: string) {
    this.name = name;
    this.parentPath = parentPath;
    this[kind] = type;
  }

  get path(): string {
    return this.parentPath;
  }
}

for (const [i, question] of questions.entries()) {
  const type = i + 1;
  const answer = (target: object, value: () => boolean): void => {
    Object.defineProperty(target, `is${question}`, { value, writable: true, configurable: true });
  };
  answer(Dirent.prototype, function (this: Dirent) {
    return this[kind] === type;
  });
  answer(Stats.prototype, function (this: Stats) {
    return (Number(this.mode) & S_IFMT) === kinds[type];
  });
}

import { link, require } from '../../runtime';
import { optionsOf } from './arguments';
import * as content from './content';
import { type Operation, runAsync } from './steps';

export const streams = () => link<typeof import('../fs-streams')>('node/fs-streams');

/** The promise forms of writeFile and appendFile also take an iterable or a stream. */
export function writingPieces(operation: typeof content.writeFile, usualFlag: string) {
  return async (file: unknown, data: unknown, options?: unknown): Promise<void> => {
    const isIterable =
      typeof data === 'object' && data !== null && (Symbol.asyncIterator in data || Symbol.iterator in data);
    if (!isIterable || ArrayBuffer.isView(data)) return runAsync(operation(file, data, options));
    const { flag = usualFlag, mode } = optionsOf(options);
    const handle = file instanceof FileHandle ? file : await open(file, flag, mode);
    try {
      for await (const piece of data as AsyncIterable<unknown>) await runAsync(operation(handle, piece, options));
    } finally {
      if (handle !== file) await handle.close();
    }
  };
}

export async function open(path: unknown, flags?: unknown, mode?: unknown): Promise<FileHandle> {
  return new FileHandle(await runAsync(content.open(path, flags, mode)));
}

export class FileHandle {
  constructor(public fd: number) {}

  async close(): Promise<void> {
    const { fd } = this;
    this.fd = -1;
    if (fd !== -1) await runAsync(content.close(fd));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  createReadStream(options?: unknown): import('node:stream').Readable {
    return streams().createReadStream(undefined, { ...optionsOf(options), fd: this });
  }

  createWriteStream(options?: unknown): import('node:stream').Writable {
    return streams().createWriteStream(undefined, { ...optionsOf(options), fd: this });
  }

  readLines(options?: unknown): import('node:readline').Interface {
    const { createInterface } = require('node:readline') as typeof import('node:readline');
    return createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }

  readableWebStream(): unknown {
    const { Readable } = require('node:stream') as typeof import('node:stream');
    return Readable.toWeb(this.createReadStream({ autoClose: false }));
  }
}

function method(name: string, syscall: string, run: (handle: FileHandle, args: unknown[]) => Promise<unknown>): void {
  Object.defineProperty(FileHandle.prototype, name, {
    writable: true,
    configurable: true,
    value(this: FileHandle, ...args: unknown[]): Promise<unknown> {
      if (this.fd !== -1) return run(this, args);
      return Promise.reject(Object.assign(new Error('file closed'), { code: 'EBADF', syscall }));
    },
  });
}

const renamed: Record<string, string> = {
  fstat: 'stat',
  ftruncate: 'truncate',
  fsync: 'sync',
  fdatasync: 'datasync',
  fchmod: 'chmod',
  fchown: 'chown',
  futimes: 'utimes',
};
for (const name of ['read', 'readv', 'write', 'writev', 'readFile', ...Object.keys(renamed)]) {
  const operation = (content as Record<string, Operation>)[name];
  method(renamed[name] ?? name, name, (handle, args) => runAsync(operation(handle.fd, ...args)));
}
for (const name of ['writeFile', 'appendFile']) {
  method(name, 'writeFile', (handle, [data, options]) => writingPieces(content.writeFile, 'w')(handle, data, options));
}

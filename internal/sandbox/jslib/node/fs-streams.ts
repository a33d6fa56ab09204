// fs's streams. They are functions and not classes, since packages such as graceful-fs call them on objects of their own.
import type { FileHandle } from 'node:fs/promises';
import { Readable, Writable } from 'node:stream';
import fs from './fs';
import { integerOf, type Options, optionsOf, pathOf } from './fs/arguments';

type Done = (error?: Error | null) => void;

interface StreamOptions {
  highWaterMark?: number;
  fd?: number | FileHandle | null;
  flags?: string;
  start?: number;
  end?: number;
  autoClose?: boolean;
  flush?: boolean;
}

interface FileState {
  path?: string;
  fd: number | null;
  flags: string;
  mode: Options['mode'];
  start?: number;
  /** Where the next read or write goes, if the stream began at an offset. */
  pos?: number;
  _handle?: FileHandle;
  /** A descriptor is not closed under a request that is using it. */
  _busy?: Promise<unknown>;
}

type FileReader = Readable & FileState & { end: number; bytesRead: number };
type FileWriter = Writable & FileState & { bytesWritten: number };

function begin(stream: FileState, Base: unknown, path: unknown, options: StreamOptions & Options, flags: string): void {
  const { fd, start } = options;
  if (fd == null) stream.path = pathOf(path);
  else if (typeof fd === 'object') Object.defineProperty(stream, '_handle', { value: fd });
  Object.assign(stream, {
    fd: stream._handle?.fd ?? fd ?? null,
    flags: options.flags ?? flags,
    mode: options.mode ?? 0o666,
    start,
    pos: start === undefined ? undefined : integerOf(start, 'start'),
  });
  (Base as (options: object) => void).call(stream, { ...options, autoDestroy: options.autoClose ?? true });
}

/** Runs one request of a stream's, and gives its count. */
function transfer(
  stream: FileState,
  ask: (done: (error: Error | null, size: number) => void) => void,
  then: (error: Error | null, size: number) => void,
): void {
  const { promise, resolve } = Promise.withResolvers<void>();
  stream._busy = promise;
  ask((error, size) => {
    resolve();
    if (!error && stream.pos !== undefined) stream.pos += size;
    then(error, size);
  });
}

const shared = {
  _construct(this: Readable & FileState, done: Done): void {
    if (this.fd !== null) {
      done();
      return;
    }
    fs.open(this.path as string, this.flags, this.mode, (error, fd) => {
      if (!error) this.fd = fd;
      done(error);
      if (error) return;
      this.emit('open', fd);
      this.emit('ready');
    });
  },

  _destroy(this: FileState, error: Error | null, done: Done): void {
    const { fd, _handle } = this;
    const closed = (failure?: Error | null): void => done(error ?? failure);
    Promise.resolve(this._busy).then(() => {
      this.fd = null;
      if (_handle) _handle.close().then(() => closed(), closed);
      else if (fd === null) closed();
      else fs.close(fd, closed);
    });
  },

  get pending(): boolean {
    return (this as unknown as FileState).fd === null;
  },
};

function extend(Stream: { prototype: object }, Base: { prototype: object }, members: object): void {
  Object.setPrototypeOf(Stream, Base);
  Object.setPrototypeOf(Stream.prototype, Base.prototype);
  for (const source of [shared, members])
    Object.defineProperties(Stream.prototype, Object.getOwnPropertyDescriptors(source));
}

/** Each chunk is a trip to the host, so a long file's chunks grow, unless their size was asked for. */
const growing = new WeakSet<FileReader>();
const largestChunk = 1 << 20;

export function ReadStream(this: FileReader, path: unknown, given?: unknown): Readable {
  if (!(this instanceof ReadStream)) return createReadStream(path, given);
  const options = optionsOf<StreamOptions>(given);
  const { start = 0, end = Infinity } = options;
  this.end = end === Infinity ? end : integerOf(end, 'end', start);
  this.bytesRead = 0;
  if (options.highWaterMark === undefined) growing.add(this);
  begin(this, Readable, path, options, 'r');
  return this;
}

extend(ReadStream, Readable, {
  _read(this: FileReader, wanted: number): void {
    const most = growing.has(this) && this.bytesRead >= largestChunk ? largestChunk : wanted;
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(most, this.end + 1 - (this.pos ?? this.bytesRead))));
    transfer(
      this,
      (done) => fs.read(this.fd as number, buffer, 0, buffer.length, this.pos ?? null, done),
      (error, size) => {
        if (error) this.destroy(error);
        else {
          this.bytesRead += size;
          this.push(size === 0 ? null : size < buffer.length ? Buffer.from(buffer.subarray(0, size)) : buffer);
        }
      },
    );
  },

  close(this: FileReader, done?: () => void): void {
    if (done) this.once('close', done);
    this.destroy();
  },
});

export function WriteStream(this: FileWriter, path: unknown, given?: unknown): Writable {
  if (!(this instanceof WriteStream)) return createWriteStream(path, given);
  const options = optionsOf<StreamOptions>(given);
  this.bytesWritten = 0;
  begin(this, Writable, path, options, 'w');
  if (options.encoding) this.setDefaultEncoding(options.encoding as BufferEncoding);
  if (options.flush) this._final = (done) => fs.fsync(this.fd as number, done);
  return this;
}

extend(WriteStream, Writable, {
  _writev(this: FileWriter, pieces: { chunk: Buffer }[], done: Done): void {
    const buffers = pieces.map(({ chunk }) => chunk);
    transfer(
      this,
      (written) => fs.writev(this.fd as number, buffers, this.pos ?? null, written),
      (error, size) => {
        if (!error) this.bytesWritten += size;
        done(error);
      },
    );
  },

  close(this: FileWriter, done?: () => void): void {
    if (done && this.closed) process.nextTick(done);
    else if (done) this.once('close', done);
    this.once('finish', () => this.destroy()).end();
  },
});

export const createReadStream = (path: unknown, options?: unknown): Readable =>
  Reflect.construct(ReadStream, [path, options]);
export const createWriteStream = (path: unknown, options?: unknown): Writable =>
  Reflect.construct(WriteStream, [path, options]);

// The classes of node:zlib, in a unit of their own so that `gunzipSync` does not link node:stream.
import { Transform, type TransformCallback } from 'node:stream';
import { lazy, nextTick } from '../runtime';
import { type Codec, CodecStream } from '../web/compression/codec';
import { joinBytes } from '../web/idl/conventions';
import { coded, notSupported } from './misuse';
import { codecOf, finishOf, kinds, maxOutput, type Options, withErrno } from './zlib/options';

/** Written like a chunk, so that a flush keeps its place among the writes. */
const flushMark = Buffer.alloc(0);

/** A base class that makes no object, so that the fields of the class which extends it go on `self`. */
function Adopting(self: object, options: object): object {
  Reflect.apply(Transform, self, [options]);
  return self;
}
Adopting.prototype = Transform.prototype;

class Zlib extends (Adopting as unknown as new (self: object, options: object) => Transform) {
  bytesWritten = 0;
  /** These are private in Node, like `_processChunk`, but the packages `tar` and `pngjs` use them. */
  _handle = { close: (): void => this.#codec.close(), writeSync: this.#writeSync.bind(this) };
  _writeState = [0, 0];
  _chunkSize: number;
  _outOffset = 0;
  /** Output for which `writeSync` had no room. */
  #left: Uint8Array | undefined;
  params = notSupported('changing the params of a zlib stream');
  readonly #settings: Codec;
  #codec: CodecStream;
  readonly #alwaysFlushes: boolean;
  /** Ends the write whose output is waiting for the reader. */
  #paused: TransformCallback | undefined;

  constructor(self: object, kind: string, options?: Options & { chunkSize?: number }) {
    super(self, { ...options, flush: undefined });
    this._chunkSize = options?.chunkSize ?? 16 << 10;
    lazy(this, '_outBuffer', () => Buffer.alloc(this._chunkSize));
    this.#settings = codecOf(kind, options);
    this.#codec = new CodecStream(this.#settings);
    this.#alwaysFlushes = !!options?.flush;
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    this.bytesWritten += chunk.length;
    this.#codec.write(chunk, chunk === flushMark || this.#alwaysFlushes ? 'flush' : undefined);
    this.#pump(done);
  }

  override _flush(done: TransformCallback): void {
    this.#codec.write(undefined, 'end');
    this.#pump(done);
  }

  #pump(done: TransformCallback): void {
    while (!this.destroyed) {
      let piece: Uint8Array | undefined;
      try {
        piece = this.#codec.read();
      } catch (error) {
        this.destroy(withErrno(error));
        break;
      }
      if (piece === undefined) break;
      // A listener may read, and so resume, before `push` returns.
      this.#paused = done;
      const wanted = this.push(Buffer.from(piece.buffer));
      if (!wanted || this.#paused === undefined) return;
      this.#paused = undefined;
    }
    done(this.errored);
  }

  override _read(size: number): void {
    const done = this.#paused;
    this.#paused = undefined;
    if (done === undefined) super._read(size);
    else nextTick(() => this.#pump(done));
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#codec.close();
    done(error);
  }

  #feed(chunk: Buffer, flush: number): void {
    const then = flush === finishOf(this.#settings[0]) ? 'end' : 'flush';
    this.#codec.write(chunk, flush ? then : undefined);
  }

  /** Takes all of the input, and leaves in `_writeState` how much room is left for output. */
  #writeSync(flush: number, input: Buffer, from: number, size: number, out: Buffer, at: number, room: number): void {
    if (this.#left === undefined) this.#feed(input.subarray(from, from + size), flush);
    let used = 0;
    this.#left ??= this.#codec.read();
    while (this.#left !== undefined && used < room) {
      const piece = this.#left.subarray(0, room - used);
      out.set(piece, at + used);
      used += piece.length;
      this.#left = used === room ? this.#left.subarray(piece.length) : this.#codec.read();
    }
    this._writeState = [room - used, 0];
  }

  _processChunk(chunk: Buffer, flush: number): Buffer {
    this.#feed(chunk, flush);
    const pieces: Uint8Array[] = [];
    let size = 0;
    for (let piece = this.#codec.read(); piece !== undefined; piece = this.#codec.read()) {
      size += piece.length;
      if (size > maxOutput) {
        throw coded(RangeError, 'ERR_BUFFER_TOO_LARGE', `Cannot create a Buffer larger than ${maxOutput} bytes`);
      }
      pieces.push(piece);
    }
    return Buffer.from(joinBytes(pieces).buffer);
  }

  reset(): void {
    this.#codec.close();
    this.#codec = new CodecStream(this.#settings);
  }

  flush(kind?: number | (() => void), callback?: () => void): void {
    const done = typeof kind === 'function' ? kind : callback;
    if (!this.writableEnded) this.write(flushMark, done);
    else if (done !== undefined && this.writableFinished) nextTick(done);
    else if (done !== undefined) this.once('end', done);
  }

  close(callback?: () => void): void {
    if (callback !== undefined && this.closed) nextTick(callback);
    else if (callback !== undefined) this.once('close', callback);
    this.destroy();
  }
}

export const classes: Record<string, new (options?: Options) => Zlib> = {};
for (const kind of Object.keys(kinds)) {
  // As in Node, it may be called without `new`, and on an object that inherits from it.
  function Kind(this: unknown, options?: Options): Zlib {
    return new Zlib(this instanceof Kind ? this : Object.create(Kind.prototype), kind, options);
  }
  Object.setPrototypeOf(Kind.prototype, Zlib.prototype);
  classes[kind] = Object.defineProperty(Kind, 'name', { value: kind }) as never;
}

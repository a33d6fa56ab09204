// The classes of node:zlib, in a unit of their own so that `gunzipSync` does not link node:stream.
import { Transform, type TransformCallback } from 'node:stream';
import { nextTick } from '../runtime';
import { type Codec, CodecStream } from '../web/compression/codec';
import { joinBytes } from '../web/idl/conventions';
import { coded, notSupported } from './misuse';
import { codecOf, finishOf, kinds, maxOutput, type Options, withErrno } from './zlib/options';

/** Written like a chunk, so that a flush keeps its place among the writes. */
const flushMark = Buffer.alloc(0);

class Zlib extends Transform {
  bytesWritten = 0;
  /** Private in Node, like `_processChunk`, but the `tar` package uses both. */
  _handle = { close: (): void => this.#codec.close() };
  params = notSupported('changing the params of a zlib stream');
  readonly #settings: Codec;
  #codec: CodecStream;
  readonly #alwaysFlushes: boolean;
  /** Ends the write whose output is waiting for the reader. */
  #paused: TransformCallback | undefined;

  constructor(kind: string, options?: Options) {
    super({ ...options, flush: undefined });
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

  _processChunk(chunk: Buffer, flush: number): Buffer {
    const then = flush === finishOf(this.#settings[0]) ? 'end' : 'flush';
    this.#codec.write(chunk, flush ? then : undefined);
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
  classes[kind] = class extends Zlib {
    constructor(options?: Options) {
      super(kind, options);
    }
  };
  Object.defineProperty(classes[kind], 'name', { value: kind });
}

// @engine embedded
// @globals CompressionStream DecompressionStream
import { invalidValue } from '../node/misuse';
import { CodecStream, type Format } from './compression/codec';
import { type Bytes, bytesOf, defineInterfaces } from './idl/conventions';

const formats = ['gzip', 'deflate', 'deflate-raw', 'brotli'];
const defaultLevel = 6;
const bytesAhead = 1 << 20;

/** A TransformStream could not pause within the output of one chunk, which may be a thousand times its size. */
class CodecPair {
  readonly #readable: ReadableStream<Bytes>;
  readonly #writable: WritableStream;

  constructor(format: Format, expands: boolean) {
    if (!formats.includes(format)) throw invalidValue('format', format);
    const codec = new CodecStream([format, expands, defaultLevel]);
    let output: ReadableStreamDefaultController<Bytes>;
    let input: WritableStreamDefaultController;
    let wanted: PromiseWithResolvers<void> | undefined;

    const fail = (reason: unknown): void => {
      codec.close();
      output.error(reason);
      input.error(reason);
      wanted?.reject(reason);
    };
    const convert = async (chunk: unknown, then?: 'end'): Promise<void> => {
      try {
        codec.write(typeof chunk === 'string' ? new TextEncoder().encode(chunk) : bytesOf('chunk', chunk), then);
        for (let piece = codec.read(); piece !== undefined; piece = codec.read()) {
          if ((output.desiredSize ?? 0) <= 0) {
            wanted = Promise.withResolvers();
            await wanted.promise;
          }
          output.enqueue(piece);
        }
      } catch (error) {
        const { code, message } = error as NodeJS.ErrnoException;
        const reason = code?.startsWith('Z_') ? Object.assign(new TypeError(message), { code }) : error;
        fail(reason);
        throw reason;
      }
    };

    this.#readable = new ReadableStream<Bytes>(
      {
        start(controller) {
          output = controller;
        },
        pull: () => wanted?.resolve(),
        cancel: fail,
      },
      { highWaterMark: bytesAhead, size: (piece) => piece.length },
    );
    this.#writable = new WritableStream({
      start(controller) {
        input = controller;
        input.signal.addEventListener('abort', () => wanted?.reject(input.signal.reason));
      },
      write: (chunk) => convert(chunk),
      async close() {
        await convert(new Uint8Array(), 'end');
        codec.close();
        output.close();
      },
      abort: fail,
    });
  }

  get readable(): ReadableStream<Bytes> {
    return this.#readable;
  }
  get writable(): WritableStream {
    return this.#writable;
  }
}

export class CompressionStream extends CodecPair {
  constructor(format: Format) {
    super(format, false);
  }
}

export class DecompressionStream extends CodecPair {
  constructor(format: Format) {
    super(format, true);
  }
}

defineInterfaces({ CompressionStream, DecompressionStream });

// @engine v8
// @globals CompressionStream DecompressionStream
// Deno's own take no chunk until their output is read, so code that writes first, as Node allows, would wait for ever.
import { Duplex } from 'node:stream';
import zlib from 'node:zlib';
import { invalidValue } from '../node/misuse';
import { type Bytes, bytesOf, defineInterfaces } from './idl/conventions';

const codecs: Record<string, [pack: () => Duplex, unpack: () => Duplex]> = {
  gzip: [zlib.createGzip, zlib.createGunzip],
  deflate: [zlib.createDeflate, zlib.createInflate],
  'deflate-raw': [zlib.createDeflateRaw, zlib.createInflateRaw],
  brotli: [zlib.createBrotliCompress, zlib.createBrotliDecompress],
};

class CodecPair {
  readonly readable: ReadableStream<Bytes>;
  readonly writable: WritableStream;

  constructor(format: string, direction: 0 | 1) {
    if (!Object.hasOwn(codecs, format)) throw invalidValue('format', format);
    const { readable, writable } = Duplex.toWeb(codecs[format][direction]());
    const [output, input] = [readable.getReader(), writable.getWriter()];
    const fail = (error: NodeJS.ErrnoException): never => {
      throw error?.code?.startsWith('Z_') ? Object.assign(new TypeError(error.message), { code: error.code }) : error;
    };
    this.readable = new ReadableStream<Bytes>({
      async pull(controller) {
        const { done, value } = await output.read().catch(fail);
        if (done) controller.close();
        else controller.enqueue(new Uint8Array(value));
      },
      cancel: (reason) => output.cancel(reason),
    });
    this.writable = new WritableStream({
      write: (chunk) => input.write(typeof chunk === 'string' ? chunk : bytesOf('chunk', chunk)).catch(fail),
      close: () => input.close().catch(fail),
      abort: (reason) => input.abort(reason),
    });
  }
}

export class CompressionStream extends CodecPair {
  constructor(format: string) {
    super(format, 0);
  }
}

export class DecompressionStream extends CodecPair {
  constructor(format: string) {
    super(format, 1);
  }
}

defineInterfaces({ CompressionStream, DecompressionStream });

// @globals Blob File
import { coded } from '../node/misuse';
import { attach, native, whileWriting } from '../runtime';
import { type Bytes, bytesOf, defineInterfaces, inspect, isBinary, joinBytes } from './idl/conventions';

const encode = native<(text: string) => Bytes>('text.encode');
const pieceSize = 64 * 1024;

/** A blob's own memory, which must not be changed. */
export let contentsOf: (blob: Blob) => Bytes;
/** Makes a blob of bytes that nobody will change, without copying them. */
export let blobOf: (bytes: Bytes, type: string) => Blob;

function mediaType(type: unknown = ''): string {
  const text = `${type}`;
  return /[^ -~]/.test(text) ? '' : text.toLowerCase();
}

export class Blob {
  #bytes: Bytes;
  readonly #type: string;

  static {
    contentsOf = (blob) => blob.#bytes;
    whileWriting(Blob.prototype, function (this: Blob) {
      return attach({ name: (this as Partial<File>).name, mediaType: this.#type, bytes: this.#bytes });
    });
    blobOf = (bytes, type) => {
      const blob = new Blob([], { type });
      blob.#bytes = bytes;
      return blob;
    };
  }

  constructor(parts: Iterable<unknown> = [], options?: BlobPropertyBag) {
    if (typeof parts !== 'object' || typeof parts?.[Symbol.iterator] !== 'function') {
      throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'The "sources" argument must be a sequence.');
    }
    const given = [...parts];
    const pieces = given.map((part) => {
      if (part instanceof Blob) return part.#bytes;
      if (isBinary(part)) return bytesOf('source', part);
      const text = `${part}`.toWellFormed();
      return encode(options?.endings === 'native' ? text.replaceAll('\r\n', '\n') : text);
    });
    this.#bytes = given.length === 1 && !isBinary(given[0]) ? pieces[0] : joinBytes(pieces);
    this.#type = mediaType(options?.type);
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type = ''): Blob {
    return blobOf(this.#bytes.subarray(start, end), type);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  async bytes(): Promise<Bytes> {
    return this.#bytes.slice();
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#bytes);
  }

  stream(): ReadableStream<Bytes> {
    let rest = this.#bytes;
    return new ReadableStream({
      type: 'bytes',
      pull(controller) {
        if (rest.length > 0) {
          controller.enqueue(rest.slice(0, pieceSize));
          rest = rest.subarray(pieceSize);
        } else {
          controller.close();
          controller.byobRequest?.respond(0);
        }
      },
    });
  }

  [inspect](): string {
    return `Blob { size: ${this.size}, type: '${this.#type}' }`;
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(...args: [parts: Iterable<unknown>, name: string, options?: FilePropertyBag]) {
    if (args.length < 2) {
      throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "fileBits" and "fileName" arguments must be specified');
    }
    const [parts, name, options] = args;
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = options?.lastModified === undefined ? Date.now() : Number(options.lastModified) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  [inspect](): string {
    return `File { size: ${this.size}, type: '${this.type}', name: '${this.#name}', lastModified: ${this.#lastModified} }`;
  }
}

defineInterfaces({ Blob, File });

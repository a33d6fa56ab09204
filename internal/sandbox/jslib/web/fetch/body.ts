import type { Bytes } from '../idl/conventions';
import { blobs, type Content, forms, ownBytes, textOf } from './content';
import type { Headers } from './headers';

export let contentIn: (body: Body) => Content | undefined;

const parseJSON = (data: string | Bytes): unknown => JSON.parse(textOf(data));
const bufferOf = (data: string | Bytes): ArrayBuffer => ownBytes(data).buffer;

/** What requests and responses have in common. */
export abstract class Body {
  readonly #content: Content | undefined;

  static {
    contentIn = (body) => body.#content;
  }

  constructor(content: Content | undefined) {
    this.#content = content;
  }

  abstract get headers(): Headers;

  get body(): ReadableStream<Bytes> | null {
    return this.#content?.toStream() ?? null;
  }

  get bodyUsed(): boolean {
    return this.#content?.used ?? false;
  }

  /** Not an async function, which would cost a body that is already here several turns. */
  #read<T>(convert: (data: string | Bytes) => T | Promise<T>, convertOwn?: (data: Bytes) => T): Promise<T> {
    try {
      const data = this.#content?.take() ?? '';
      return data instanceof Promise ? data.then(convertOwn ?? convert) : Promise.resolve(convert(data));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  text(): Promise<string> {
    return this.#read(textOf);
  }

  json(): Promise<unknown> {
    return this.#read(parseJSON);
  }

  bytes(): Promise<Bytes> {
    return this.#read(ownBytes, (data) => data);
  }

  arrayBuffer(): Promise<ArrayBuffer> {
    return this.#read(bufferOf, (data) => data.buffer);
  }

  blob(): Promise<object> {
    const type = this.headers.get('content-type')?.replace(/\s*;\s*/g, ';') ?? '';
    return this.#read((data) => blobs().blobOf(typeof data === 'string' ? ownBytes(data) : data, type));
  }

  formData(): Promise<object> {
    return this.#read((data) => forms().decodeForm(ownBytes(data), this.headers.get('content-type') ?? ''));
  }
}

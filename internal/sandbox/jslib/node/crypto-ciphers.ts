// The ciphers of node:crypto.
import type { TransformCallback } from 'node:stream';
import type { StringDecoder } from 'node:string_decoder';
import { require } from '../runtime';
import { type Data, endCipher, sameBytes, startCipher, updateCipher } from '../web/crypto/symmetric';
import { type Bytes, bytesOf, joinBytes } from '../web/idl/conventions';
import { ownedBy } from '../web/idl/handles';
import { bufferOf, dataOf, type Encoding, secretOf } from './crypto/data';
import { LazyTransform } from './crypto-hash';
import { checkType, coded } from './misuse';

/** Each name that OpenSSL has for a cipher, with the one that Go is given. */
const names = new Map([['chacha20-poly1305', 'chacha20-poly1305']]);
for (const bits of [128, 192, 256]) {
  for (const mode of ['cbc', 'ctr', 'ecb', 'gcm']) names.set(`aes-${bits}-${mode}`, `aes-${bits}-${mode}`);
  names.set(`aes${bits}`, `aes-${bits}-cbc`).set(`id-aes${bits}-gcm`, `aes-${bits}-gcm`);
  names.set(`aes${bits}-wrap`, `aes-${bits}-wrap`).set(`id-aes${bits}-wrap`, `aes-${bits}-wrap`);
}

export const getCiphers = (): string[] => [...names.keys()].sort();

type Arguments = [algorithm: string, key: unknown, iv: unknown, options?: { authTagLength?: number }];

const invalidState = (operation: string): Error =>
  coded(Error, 'ERR_CRYPTO_INVALID_STATE', `Invalid state for operation ${operation}`);

function copyOf(data: Data): Bytes {
  return typeof data === 'string' ? Buffer.from(data) : bytesOf('buffer', data).slice();
}

class Cipher extends LazyTransform {
  readonly #handle: number;
  readonly #decrypts: boolean;
  readonly #tagLength: number | undefined;
  readonly #additional: Bytes[] = [];
  #padded = true;
  #ended = false;
  #tag: Bytes | undefined;
  #decoder: StringDecoder | undefined;

  constructor(decrypts: boolean, [algorithm, key, iv, options]: Arguments) {
    super();
    checkType(algorithm, 'cipher', 'string');
    const name = names.get(algorithm.toLowerCase());
    if (name === undefined) throw coded(Error, 'ERR_CRYPTO_UNKNOWN_CIPHER', 'Unknown cipher');
    this.#decrypts = decrypts;
    if (options?.authTagLength !== undefined) this.#tagLength = this.#checkTagLength(options.authTagLength);
    const vector = iv === null ? '' : dataOf('iv', iv);
    this.#handle = ownedBy(this, startCipher(name, decrypts, secretOf('key', key), vector, 128));
  }

  #checkTagLength(length: number): number {
    if ([4, 8, 12, 13, 14, 15, 16].includes(length) && length === (this.#tagLength ?? length)) return length;
    throw coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `Invalid authentication tag length: ${length}`);
  }

  /** Text comes in whole characters, so that the pieces can be joined. */
  #output(bytes: Bytes, encoding: Encoding): Buffer | string {
    if (!encoding || encoding === 'buffer') return bufferOf(bytes);
    this.#decoder ??= new (require('node:string_decoder') as typeof import('node:string_decoder')).StringDecoder(
      encoding,
    );
    return this.#ended ? this.#decoder.end(bufferOf(bytes)) : this.#decoder.write(bufferOf(bytes));
  }

  update(data: unknown, from?: Encoding, to?: Encoding): Buffer | string {
    if (this.#ended) throw new Error('Trying to add data in unsupported state');
    return this.#output(updateCipher(this.#handle, dataOf('data', data, from), this.#padded), to);
  }

  final(encoding?: Encoding): Buffer | string {
    if (this.#ended) throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'Invalid state');
    this.#ended = true;
    const [last, tag] = endCipher(this.#handle, this.#padded, joinBytes(this.#additional));
    if (tag.length > 0 && !this.#decrypts) {
      this.#tag = tag.slice(0, this.#tagLength);
    } else if (tag.length > 0 && !(this.#tag && sameBytes(this.#tag, tag.subarray(0, this.#tag.length)))) {
      throw new Error('Unsupported state or unable to authenticate data');
    }
    return this.#output(last, encoding);
  }

  setAutoPadding(padded: boolean): this {
    if (this.#ended) throw invalidState('setAutoPadding');
    this.#padded = !!padded;
    return this;
  }

  setAAD(data: unknown, options?: { encoding?: Encoding }): this {
    if (this.#ended) throw invalidState('setAAD');
    this.#additional.push(copyOf(dataOf('aadbuf', data, options?.encoding)));
    return this;
  }

  getAuthTag(): Buffer {
    if (this.#decrypts || this.#tag === undefined) throw invalidState('getAuthTag');
    return Buffer.from(this.#tag);
  }

  setAuthTag(data: unknown, encoding?: Encoding): this {
    if (!this.#decrypts || this.#ended || this.#tag !== undefined) throw invalidState('setAuthTag');
    const tag = copyOf(dataOf('buffer', data, encoding));
    this.#checkTagLength(tag.length);
    this.#tag = tag;
    return this;
  }

  override _transform(chunk: unknown, encoding: Encoding, done: TransformCallback): void {
    done(null, this.update(chunk, encoding));
  }

  override _flush(done: TransformCallback): void {
    try {
      this.push(this.final());
    } catch (error) {
      done(error as Error);
      return;
    }
    done();
  }
}

export class Cipheriv extends Cipher {
  constructor(...args: Arguments) {
    super(false, args);
  }
}

export class Decipheriv extends Cipher {
  constructor(...args: Arguments) {
    super(true, args);
  }
}

export const createCipheriv = (...args: Arguments): Cipheriv => new Cipheriv(...args);
export const createDecipheriv = (...args: Arguments): Decipheriv => new Decipheriv(...args);

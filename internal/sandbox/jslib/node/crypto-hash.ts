// The hashes of node:crypto. Its ciphers and signatures, which are linked later, build on them.
import type { Transform, TransformCallback } from 'node:stream';
import { native, require } from '../runtime';
import { type Data, digest } from '../web/crypto/symmetric';
import type { Bytes } from '../web/idl/conventions';
import { ownedBy } from '../web/idl/handles';
import { bufferOf, dataOf, type Encoding, encoded, secretOf } from './crypto/data';
import { checkType, coded } from './misuse';

const start = native<(hash: string, key?: Data) => number>('crypto.hashStart');
const add = native<(handle: number, data: Data) => void>('crypto.hashUpdate');
const duplicate = native<(handle: number) => number>('crypto.hashCopy');
const end = native<(handle: number) => Bytes>('crypto.hashEnd');

export const getHashes = native<() => string[]>('crypto.hashes');

/** A Transform that links node:stream, and sets itself up as a stream, only when it is first used as one. */
export const LazyTransform = class {} as unknown as typeof Transform;

function inheritStream(): object {
  const { prototype } = (require('node:stream') as typeof import('node:stream')).Transform;
  Object.setPrototypeOf(LazyTransform.prototype, prototype);
  return prototype;
}

for (const state of ['_readableState', '_writableState']) {
  Object.defineProperty(LazyTransform.prototype, state, {
    get(this: Record<string, unknown>) {
      inheritStream().constructor.call(this, { decodeStrings: false });
      return this[state];
    },
    set(this: object, value: unknown) {
      Object.defineProperty(this, state, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

Object.setPrototypeOf(
  LazyTransform.prototype,
  new Proxy({}, { get: (_, key, self) => Reflect.get(inheritStream(), key, self), getPrototypeOf: inheritStream }),
);

/** What a hash, an HMAC and a signature have in common. */
export class Digester extends LazyTransform {
  #handle: number | undefined;

  constructor(algorithm: string | Digester, key?: Data) {
    super();
    if (!(algorithm instanceof Digester)) checkType(algorithm, 'algorithm', 'string');
    this.#handle = ownedBy(
      this,
      typeof algorithm === 'string' ? start(algorithm, key) : duplicate(algorithm.#running()),
    );
  }

  #running(): number {
    if (this.#handle === undefined) throw coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');
    return this.#handle;
  }

  update(data: unknown, encoding?: Encoding): this {
    add(this.#running(), dataOf('data', data, encoding));
    return this;
  }

  protected _sum(): Bytes {
    const sum = end(this.#running());
    this.#handle = undefined;
    return sum;
  }

  override _transform(chunk: unknown, encoding: Encoding, done: TransformCallback): void {
    this.update(chunk, encoding);
    done();
  }
}

class Summary extends Digester {
  /** The sum of a stream that has ended, which `digest` may still be asked for. */
  #flushed: Bytes | undefined;

  digest(encoding?: Encoding): Buffer | string {
    return encoded(this.#flushed ?? this._sum(), encoding);
  }

  override _flush(done: TransformCallback): void {
    this.#flushed = this._sum();
    done(null, bufferOf(this.#flushed));
  }
}

export class Hash extends Summary {
  copy(): Hash {
    return new Hash(this);
  }
}

export class Hmac extends Summary {
  constructor(algorithm: string, key: unknown, options?: { encoding?: Encoding }) {
    super(algorithm, secretOf('key', key, options?.encoding));
  }
}

export function createHash(algorithm: string): Hash {
  try {
    return new Hash(algorithm);
  } catch (error) {
    const unknown = (error as { code?: string }).code === 'ERR_CRYPTO_INVALID_DIGEST';
    throw unknown ? new Error('Digest method not supported') : error;
  }
}

export function hash(algorithm: string, data: unknown, encoding: Encoding = 'hex'): Buffer | string {
  checkType(algorithm, 'algorithm', 'string');
  return encoded(digest(algorithm, undefined, dataOf('input', data)), encoding);
}

// What node:crypto does with asymmetric keys: signatures, RSA encryption and key agreement.
import * as keys from '../web/crypto/asymmetric';
import { type Data, digest } from '../web/crypto/symmetric';
import { type Bytes, joinBytes } from '../web/idl/conventions';
import { constants } from './crypto/constants';
import { bufferOf, dataOf, type Encoding, encoded, maybeCallback } from './crypto/data';
import { Digester } from './crypto-hash';
import { asymmetricKey, curveNamed } from './crypto-keys';
import { coded, invalidValue, notSupported } from './misuse';

/** A key may come with these beside it. */
interface KeyOptions {
  padding?: number;
  saltLength?: number;
  dsaEncoding?: string;
  oaepHash?: string;
  oaepLabel?: unknown;
}

type Signing = Parameters<typeof keys.sign>;

function signing({ bytes, kind }: keys.Material, options: KeyOptions, hash: string, sum: Data): Signing {
  const { padding, saltLength = constants.RSA_PSS_SALTLEN_AUTO, dsaEncoding } = options;
  if (kind === 'RSA')
    return [bytes, hash, sum, padding === constants.RSA_PKCS1_PSS_PADDING ? 'pss' : 'usual', saltLength];
  return [bytes, hash, sum, dsaEncoding === 'ieee-p1363' ? 'p1363' : 'usual', 0];
}

function signingAll(hash: string | null, data: unknown, key: KeyOptions, needed: 'public' | 'private'): Signing {
  const material = asymmetricKey(key, needed);
  const message = dataOf('data', data);
  if (material.kind !== 'Ed25519') {
    return signing(material, key, hash ?? 'sha256', digest(hash ?? 'sha256', undefined, message));
  }
  if (hash != null) throw coded(Error, 'ERR_OSSL_INVALID_DIGEST', 'error:1C80007A:Provider routines::invalid digest');
  return signing(material, key, '', message);
}

export const sign = maybeCallback((hash: string | null, data: unknown, key: KeyOptions) =>
  bufferOf(keys.sign(...signingAll(hash, data, key, 'private'))),
);

export const verify = maybeCallback((hash: string | null, data: unknown, key: KeyOptions, signature: unknown) =>
  keys.verify(...signingAll(hash, data, key, 'public'), dataOf('signature', signature)),
);

class Signature extends Digester {
  readonly #hash: string;

  constructor(hash: string) {
    super(hash);
    this.#hash = hash;
  }

  protected _signing(key: KeyOptions, needed: 'public' | 'private'): Signing {
    const material = asymmetricKey(key, needed);
    if (material.kind === 'Ed25519')
      throw coded(Error, 'ERR_CRYPTO_UNSUPPORTED_OPERATION', 'Unsupported crypto operation');
    return signing(material, key, this.#hash, this._sum());
  }
}

export class Sign extends Signature {
  sign(key: KeyOptions, encoding?: Encoding): Buffer | string {
    return encoded(keys.sign(...this._signing(key, 'private')), encoding);
  }
}

export class Verify extends Signature {
  verify(key: KeyOptions, signature: unknown, encoding?: Encoding): boolean {
    return keys.verify(...this._signing(key, 'public'), dataOf('signature', signature, encoding));
  }
}

export const createSign = (hash: string): Sign => new Sign(hash);
export const createVerify = (hash: string): Verify => new Verify(hash);

function oaepOf({ padding = constants.RSA_PKCS1_OAEP_PADDING, oaepHash = 'sha1', oaepLabel = '' }: KeyOptions) {
  if (padding !== constants.RSA_PKCS1_OAEP_PADDING) notSupported(`RSA padding ${padding} for this operation`)();
  return [oaepHash, dataOf('key.oaepLabel', oaepLabel)] as const;
}

export function publicEncrypt(key: KeyOptions, data: unknown): Buffer {
  const { bytes } = asymmetricKey(key, 'public');
  const [hash, label] = key.padding === constants.RSA_PKCS1_PADDING ? [''] : oaepOf(key);
  return bufferOf(keys.rsaEncrypt(bytes, dataOf('buffer', data), hash, label));
}

export function privateDecrypt(key: KeyOptions, data: unknown): Buffer {
  return bufferOf(keys.rsaDecrypt(asymmetricKey(key, 'private').bytes, dataOf('buffer', data), ...oaepOf(key)));
}

export function diffieHellman({ privateKey, publicKey }: { privateKey: unknown; publicKey: unknown }): Buffer {
  return bufferOf(keys.agree(asymmetricKey(privateKey, 'private').bytes, asymmetricKey(publicKey, 'public').bytes));
}

export class ECDH {
  readonly #curve: string;
  #key: Bytes | undefined;

  constructor(curve: string) {
    this.#curve = curveNamed(curve);
  }

  #private(): Bytes {
    if (this.#key === undefined) throw coded(Error, 'ERR_CRYPTO_OPERATION_FAILED', 'Failed to get ECDH key');
    return this.#key;
  }

  generateKeys(encoding?: Encoding, format?: string): Buffer | string {
    this.#key = keys.generateKey(this.#curve).bytes;
    return this.getPublicKey(encoding, format);
  }

  setPrivateKey(key: unknown, encoding?: Encoding): this {
    this.#key = keys.importKey('scalar', dataOf('key', key, encoding), this.#curve).bytes;
    return this;
  }

  getPrivateKey(encoding?: Encoding): Buffer | string {
    return encoded(keys.fromBase64URL(keys.exportKey(this.#private(), 'jwk').d as string), encoding);
  }

  getPublicKey(encoding?: Encoding, format = 'uncompressed'): Buffer | string {
    const point = keys.exportKey(this.#private(), 'raw');
    if (format === 'uncompressed') return encoded(point, encoding);
    if (format !== 'compressed') throw invalidValue('format', format);
    const prefix = constants.POINT_CONVERSION_COMPRESSED | (point[point.length - 1] & 1);
    return encoded(joinBytes([Uint8Array.of(prefix), point.subarray(1, (point.length + 1) / 2)]), encoding);
  }

  computeSecret(point: unknown, from?: Encoding, to?: Encoding): Buffer | string {
    const other = keys.importKey('raw', dataOf('key', point, from), this.#curve);
    return encoded(keys.agree(this.#private(), other.bytes), to);
  }
}

export const createECDH = (curve: string): ECDH => new ECDH(curve);

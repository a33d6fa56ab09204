// The keys of node:crypto.
import { link, native } from '../runtime';
import * as keys from '../web/crypto/asymmetric';
import { sameBytes } from '../web/crypto/symmetric';
import { type Bytes, bytesOf, checkInteger, isBinary } from '../web/idl/conventions';
import { bufferOf, dataOf, type Encoding, withCallback } from './crypto/data';
import { checkType, coded, invalidType, invalidValue, notSupported } from './misuse';

/** A key is never made from a call's fixed seed. */
const fillRandom = native<(target: Bytes) => void>('crypto.fill');
const subtle = () => link<typeof import('../web/subtle')>('web/subtle');

/** OpenSSL's name for each curve. */
const curves: Record<string, string> = { 'P-256': 'prime256v1', 'P-384': 'secp384r1', 'P-521': 'secp521r1' };

export const getCurves = (): string[] => Object.values(curves);

export function curveNamed(name: string): string {
  checkType(name, 'namedCurve', 'string');
  return Object.keys(curves).find((curve) => curves[curve] === name) ?? name;
}

interface ExportOptions {
  format?: string;
  type?: string;
  cipher?: string;
  passphrase?: unknown;
}

let materialIn: (key: unknown) => keys.Material | undefined;

export class KeyObject {
  readonly #material: keys.Material;

  static {
    materialIn = (key) => {
      if (key instanceof KeyObject) return key.#material;
      return Object.prototype.toString.call(key) === '[object CryptoKey]' ? subtle().materialOf(key) : undefined;
    };
  }

  constructor(material: keys.Material) {
    this.#material = material;
  }

  static from(key: unknown): KeyObject {
    return new KeyObject(subtle().materialOf(key));
  }

  get [Symbol.toStringTag](): string {
    return 'KeyObject';
  }

  get type(): string {
    return this.#material.type;
  }

  get symmetricKeySize(): number | undefined {
    return this.type === 'secret' ? this.#material.bytes.length : undefined;
  }

  get asymmetricKeyType(): string | undefined {
    const { kind } = this.#material;
    return kind !== undefined && kind in curves ? 'ec' : kind?.toLowerCase();
  }

  get asymmetricKeyDetails(): object | undefined {
    const { kind, modulusLength, exponent } = this.#material;
    if (exponent !== undefined) return { modulusLength, publicExponent: BigInt(exponent) };
    if (kind === undefined) return undefined;
    return kind in curves ? { namedCurve: curves[kind] } : {};
  }

  equals(other: KeyObject): boolean {
    if (!(other instanceof KeyObject)) throw invalidType('otherKeyObject', 'an instance of KeyObject', other);
    return this.type === other.type && sameBytes(this.#material.bytes, other.#material.bytes);
  }

  export(options?: ExportOptions): Buffer | string | JsonWebKey {
    const { bytes } = this.#material;
    if (options?.format === 'jwk') return keys.toJWK(this.#material);
    if (this.type === 'secret') return Buffer.from(bytes);
    checkType(options, 'options', 'object');
    const { format, type = '', cipher, passphrase } = options as ExportOptions;
    if (format !== 'pem' && format !== 'der') throw invalidValue('options.format', format);
    const types = this.type === 'public' ? ['spki', 'pkcs1'] : ['pkcs8', 'pkcs1', 'sec1'];
    if (!types.includes(type)) throw invalidValue('options.type', type);
    if (this.type === 'private' && (cipher ?? passphrase) != null) notSupported('a key with a passphrase')();
    return format === 'pem' ? keys.exportKey(bytes, type, true) : bufferOf(keys.exportKey(bytes, type));
  }

  toCryptoKey(algorithm: unknown, extractable: boolean, usages: KeyUsage[]): unknown {
    return subtle().keyFrom(this.#material, subtle().paramsOf(algorithm), extractable, usages);
  }
}

function wrongKind({ type }: keys.Material, expected: string): Error {
  return coded(
    TypeError,
    'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE',
    `Invalid key object type ${type}, expected ${expected}.`,
  );
}

const keyTypes = 'of type string or an instance of ArrayBuffer, Buffer, TypedArray, DataView, KeyObject, or CryptoKey';

export function secretIn(key: object): Bytes {
  const material = materialIn(key);
  if (material === undefined) throw invalidType('key', keyTypes, key);
  if (material.type !== 'secret') throw wrongKind(material, 'secret');
  return material.bytes;
}

function parse(given: unknown): keys.Material {
  const described = typeof given === 'object' && given !== null && 'key' in given;
  const options = (described ? given : { key: given }) as { key: unknown; format?: string; encoding?: Encoding };
  const { key, format = 'pem', encoding } = options;
  const held = materialIn(key);
  if (held !== undefined) return held;
  if (format === 'jwk') {
    checkType(key, 'key.key', 'object');
    return keys.importKey(format, JSON.stringify(key));
  }
  if (typeof key !== 'string' && !isBinary(key)) throw invalidType('key', keyTypes, key);
  if (format !== 'pem' && format !== 'der') throw invalidValue('options.format', format);
  return keys.importKey(format, dataOf('key', key, encoding));
}

/** Reads a key in any of the forms that Node takes. A private key serves as a public one. */
export function asymmetricKey(given: unknown, needed: 'public' | 'private'): keys.Material {
  const material = parse(given);
  if (material.type === 'private' || material.type === needed) return material;
  throw wrongKind(material, needed === 'public' ? 'private or public' : needed);
}

export const createPrivateKey = (key: unknown): KeyObject => new KeyObject(asymmetricKey(key, 'private'));

export function createPublicKey(key: unknown): KeyObject {
  return new KeyObject(keys.publicHalf(asymmetricKey(key, 'public').bytes));
}

export function createSecretKey(key: unknown, encoding?: BufferEncoding): KeyObject {
  const bytes = typeof key === 'string' ? Buffer.from(key, encoding) : bytesOf('key', key);
  return new KeyObject(keys.secretKey(new Uint8Array(bytes)));
}

export function generateKeySync(type: string, options: { length: number }): KeyObject {
  if (type !== 'aes' && type !== 'hmac') throw invalidValue('type', type, 'must be a supported key type');
  checkType(options, 'options', 'object');
  if (type === 'aes' && ![128, 192, 256].includes(options.length)) {
    throw invalidValue('options.length', options.length, 'must be one of: 128, 192, 256');
  }
  const bytes = new Uint8Array(checkInteger('options.length', options.length, 8) >> 3);
  fillRandom(bytes);
  return new KeyObject(keys.secretKey(bytes));
}

interface PairOptions {
  modulusLength?: number;
  publicExponent?: number;
  namedCurve?: string;
  publicKeyEncoding?: ExportOptions;
  privateKeyEncoding?: ExportOptions;
}

function generateMaterial(type: string, { modulusLength, publicExponent = 65537, namedCurve }: PairOptions) {
  switch (type) {
    case 'rsa':
      return keys.generateKey('RSA', checkInteger('options.modulusLength', modulusLength, 0), publicExponent);
    case 'ec':
      return keys.generateKey(curveNamed(namedCurve as string));
    case 'ed25519':
      return keys.generateKey('Ed25519');
    case 'x25519':
      return keys.generateKey('X25519');
    default:
      throw invalidValue('type', type, 'must be a supported key type (rsa, ec, ed25519 or x25519)');
  }
}

export function generateKeyPairSync(type: string, options: PairOptions = {}) {
  const material = generateMaterial(type, options);
  const present = (key: KeyObject, encoding?: ExportOptions): unknown => (encoding ? key.export(encoding) : key);
  return {
    publicKey: present(new KeyObject(keys.publicHalf(material.bytes)), options.publicKeyEncoding),
    privateKey: present(new KeyObject(material), options.privateKeyEncoding),
  };
}

export const generateKey = withCallback(generateKeySync);

export const generateKeyPair = Object.assign(withCallback(generateKeyPairSync, Object.values), {
  [Symbol.for('nodejs.util.promisify.custom')]: async (type: string, options?: PairOptions) =>
    generateKeyPairSync(type, options),
});

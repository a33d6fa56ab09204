// How Web Crypto's keys are made, imported and exported.
import { invalidValue } from '../../node/misuse';
import { native } from '../../runtime';
import { type Bytes, bytesOf } from '../idl/conventions';
import { algorithms, failure, hashName, type Params, required } from './algorithms';
import * as keys from './asymmetric';
import { type CryptoKey, type KeyAlgorithm, materialOf, newKey } from './key';

/** A key is never made from a call's fixed seed. */
const fillRandom = native<(target: Bytes) => void>('crypto.fill');

const publicUsages: KeyUsage[] = ['encrypt', 'verify', 'wrapKey'];
const formats = ['raw', 'jwk', 'spki', 'pkcs8'];

function suits(usage: KeyUsage, type: KeyType): boolean {
  return type === 'secret' || publicUsages.includes(usage) === (type === 'public');
}

function checkUsages(params: Params, usages: KeyUsage[], type: KeyType): void {
  if (usages.every((usage) => algorithms[params.name].usages.includes(usage) && suits(usage, type))) return;
  throw failure('Syntax', `Unsupported key usage for a ${params.name} key`);
}

function isSymmetric({ name }: Params): boolean {
  return ['aes', 'hmac', 'password'].includes(algorithms[name].family);
}

/** RSA, or the curve. */
function kindOf(params: Params): string {
  const { family } = algorithms[params.name];
  if (family !== 'ec') return family === 'rsa' ? 'RSA' : params.name;
  const curve = required<string>(params, 'namedCurve');
  if (!['P-256', 'P-384', 'P-521'].includes(curve)) throw failure('NotSupported', 'Unrecognized namedCurve');
  return curve;
}

function describe(params: Params, { bytes, kind, modulusLength, exponent = 0 }: keys.Material): KeyAlgorithm {
  const { name } = params;
  const length = bytes.length * 8;
  switch (algorithms[name].family) {
    case 'aes':
      if (![128, 192, 256].includes(length)) throw failure('Data', 'Invalid key length');
      return { name, length };
    case 'hmac':
      if (length === 0) throw failure('Data', 'Zero-length key is not supported');
      return { name, hash: { name: hashName(required(params, 'hash')) }, length };
    case 'rsa': {
      const hex = exponent.toString(16);
      const publicExponent = Uint8Array.fromHex(hex.length % 2 === 0 ? hex : `0${hex}`);
      return { name, modulusLength, publicExponent, hash: { name: hashName(required(params, 'hash')) } };
    }
    case 'ec':
      return { name, namedCurve: kind };
    default:
      return { name };
  }
}

export function keyFrom(material: keys.Material, params: Params, extractable: boolean, given: KeyUsage[]): CryptoKey {
  const usages = [...new Set(given)];
  if (material.kind !== (isSymmetric(params) ? undefined : kindOf(params))) throw failure('Data', 'Invalid key type');
  checkUsages(params, usages, material.type);
  if (usages.length === 0 && material.type !== 'public') {
    throw failure('Syntax', `Usages cannot be empty for a ${material.type} key.`);
  }
  if (extractable && algorithms[params.name].family === 'password') {
    throw failure('Syntax', `${params.name} keys are not extractable`);
  }
  return newKey({ material, algorithm: describe(params, material), extractable: !!extractable, usages });
}

/** The bits of a new secret key, or null for an algorithm that takes any. */
export function secretBits(params: Params): number | null {
  switch (algorithms[params.name].family) {
    case 'aes':
      if ([128, 192, 256].includes(required(params, 'length'))) return params.length as number;
      throw failure('Operation', 'AES key length must be 128, 192, or 256 bits');
    case 'hmac':
      return Number(params.length ?? (/1$|256$/.test(hashName(required(params, 'hash'))) ? 512 : 1024));
    default:
      return null;
  }
}

export function generate(params: Params, extractable: boolean, usages: KeyUsage[]): CryptoKey | object {
  checkUsages(params, usages, 'secret');
  if (isSymmetric(params)) {
    const bits = secretBits(params);
    if (bits === null) throw failure('NotSupported', 'Unrecognized algorithm name');
    const bytes = new Uint8Array(Math.ceil(bits / 8));
    fillRandom(bytes);
    return keyFrom(keys.secretKey(bytes), params, extractable, usages);
  }
  const kind = kindOf(params);
  const exponent = (): string => bytesOf('algorithm.publicExponent', required(params, 'publicExponent')).toHex();
  const material =
    kind === 'RSA'
      ? keys.generateKey(kind, required(params, 'modulusLength'), Number.parseInt(exponent(), 16))
      : keys.generateKey(kind);
  const usagesOf = (type: KeyType): KeyUsage[] => usages.filter((usage) => suits(usage, type));
  return {
    publicKey: keyFrom(keys.publicHalf(material.bytes), params, true, usagesOf('public')),
    privateKey: keyFrom(material, params, extractable, usagesOf('private')),
  };
}

function jwaOf({ algorithm }: CryptoKey): string | undefined {
  return algorithms[algorithm.name].jwa?.(algorithm.hash?.name.slice('SHA-'.length) ?? `${algorithm.length}`);
}

function checkJWK(jwk: JsonWebKey, key: CryptoKey): void {
  const jwa = jwaOf(key);
  const use = algorithms[key.algorithm.name].sign === undefined ? 'enc' : 'sig';
  if (jwa !== undefined && (jwk.alg ?? jwa) !== jwa) {
    throw failure('Data', 'JWK "alg" does not match the requested algorithm');
  }
  if (key.usages.length > 0 && (jwk.use ?? use) !== use) throw failure('Data', 'Invalid JWK "use" Parameter');
  if (!key.usages.every((usage) => jwk.key_ops?.includes(usage) ?? true)) {
    throw failure('Data', 'Key operations and usage mismatch');
  }
  if (jwk.ext === false && key.extractable) throw failure('Data', 'JWK "ext" Parameter and extractable mismatch');
}

function read(format: string, data: unknown, params: Params): keys.Material {
  if (format === 'jwk') {
    const { kty, k } = data as JsonWebKey;
    if (kty === 'oct' && k !== undefined) return keys.secretKey(keys.fromBase64URL(k));
    return keys.importKey('jwk', JSON.stringify(data));
  }
  const bytes = bytesOf('keyData', data);
  if (format === 'raw') {
    return isSymmetric(params) ? keys.secretKey(bytes.slice()) : keys.importKey('raw', bytes, kindOf(params));
  }
  const material = keys.importKey('der', bytes);
  if (material.type !== (format === 'spki' ? 'public' : 'private')) throw failure('Data', 'Invalid keyData');
  return material;
}

export function importAs(format: string, data: unknown, params: Params, extractable: boolean, usages: KeyUsage[]) {
  if (!formats.includes(format)) throw invalidValue('format', format);
  let material: keys.Material;
  try {
    material = read(format, data, params);
  } catch (cause) {
    if (cause instanceof DOMException || (cause as { code?: string }).code === 'ERR_INVALID_ARG_TYPE') throw cause;
    throw Object.assign(failure('Data', 'Invalid keyData'), { cause });
  }
  const key = keyFrom(material, params, extractable, usages);
  if (format === 'jwk') checkJWK(data as JsonWebKey, key);
  return key;
}

export function exportAs(format: string, key: CryptoKey): Bytes | JsonWebKey {
  const material = materialOf(key);
  const { type, bytes, kind } = material;
  if (!formats.includes(format)) throw invalidValue('format', format);
  if (!key.extractable) throw failure('InvalidAccess', 'key is not extractable');
  if (format === 'jwk') {
    const alg = kind === 'Ed25519' ? kind : jwaOf(key);
    return { key_ops: [...key.usages], ext: true, ...(alg && { alg }), ...keys.toJWK(material) };
  }
  if (format === { secret: 'raw', public: 'spki', private: 'pkcs8' }[type]) return bytes.slice();
  if (format === 'raw' && type === 'public' && kind !== 'RSA') return keys.exportKey(bytes, format);
  throw failure('NotSupported', `Unable to export ${key.algorithm.name} ${type} key using ${format} format`);
}

// Go's keys and signatures, for Web Crypto and node:crypto alike.
import { native } from '../../runtime';
import type { Bytes } from '../idl/conventions';
import type { Data } from './symmetric';

/** What a CryptoKey or a KeyObject holds. */
export interface Material {
  type: 'secret' | 'public' | 'private';
  /** The secret itself, or else DER. */
  bytes: Bytes;
  /** RSA, or a curve: P-256, P-384, P-521, Ed25519 or X25519. */
  kind?: string;
  modulusLength?: number;
  exponent?: number;
}

type Described = [type: 'public' | 'private', der: Bytes, kind: string, modulusLength?: number, exponent?: number];

function maker<A extends (Data | number | undefined)[]>(name: string): (...args: A) => Material {
  const make = native<(...args: unknown[]) => Described>(name);
  return (...args) => {
    const [type, bytes, kind, modulusLength, exponent] = make(...args);
    return { type, bytes, kind, modulusLength, exponent };
  };
}

/** `raw` is a public point and `scalar` a private number, on `curve`. */
export const importKey =
  maker<[format: 'pem' | 'der' | 'jwk' | 'raw' | 'scalar', data: Data, curve?: string]>('crypto.keyImport');
export const generateKey = maker<[kind: string, modulusLength?: number, exponent?: number]>('crypto.keyGenerate');
export const publicHalf = maker<[der: Bytes]>('crypto.keyPublic');

interface Exporter {
  (der: Bytes, encoding: 'jwk'): JsonWebKey;
  (der: Bytes, encoding: string): Bytes;
  (der: Bytes, encoding: string, pem: true): string;
}
export const exportKey = native<Exporter>('crypto.keyExport');

export const secretKey = (bytes: Bytes): Material => ({ type: 'secret', bytes });

export function toJWK({ type, bytes }: Material): JsonWebKey {
  if (type !== 'secret') return exportKey(bytes, 'jwk');
  return { kty: 'oct', k: bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) };
}

export function fromBase64URL(text: string): Bytes {
  return Uint8Array.fromBase64(text.replaceAll('-', '+').replaceAll('_', '/'));
}

/** `pss` is RSA-PSS, and `p1363` is ECDSA's two numbers side by side. Ed25519 takes the message for the digest. */
type Signing = [der: Bytes, hash: string, digest: Data, scheme: 'pss' | 'p1363' | 'usual', saltLength: number];

export const sign = native<(...signing: Signing) => Bytes>('crypto.sign');
export const verify = native<(...signed: [...Signing, signature: Data]) => boolean>('crypto.verify');

/** OAEP, or with no hash PKCS #1 v1.5. */
export const rsaEncrypt = native<(der: Bytes, data: Data, hash: string, label?: Data) => Bytes>('crypto.rsaEncrypt');
export const rsaDecrypt = native<(der: Bytes, data: Data, hash: string, label?: Data) => Bytes>('crypto.rsaDecrypt');

export const agree = native<(privateDER: Bytes, publicDER: Bytes) => Bytes>('crypto.agree');

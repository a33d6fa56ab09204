// What each of Web Crypto's algorithms does with a key.
import { coded } from '../../node/misuse';
import { type Bytes, bytesOf, joinBytes } from '../idl/conventions';
import { release } from '../idl/handles';
import { agree, rsaDecrypt, rsaEncrypt, sign, verify } from './asymmetric';
import { type CryptoKey, materialOf } from './key';
import { digest, endCipher, hkdf, pbkdf2, sameBytes, startCipher, updateCipher } from './symmetric';

/** An algorithm as the caller gave it, with its name in the standard spelling. */
export type Params = { name: string } & Record<string, unknown>;

type Transformation = (params: Params, key: CryptoKey, data: Bytes) => Bytes;

export interface Algorithm {
  /** What its keys are. */
  family: 'aes' | 'hmac' | 'password' | 'rsa' | 'ec' | 'okp';
  usages: KeyUsage[];
  /** The `alg` of its JSON Web Keys, from the bits of its hash or AES key. */
  jwa?: (bits: string) => string;
  encrypt?: Transformation;
  decrypt?: Transformation;
  sign?: Transformation;
  verify?: (params: Params, key: CryptoKey, data: Bytes, signature: Bytes) => boolean;
  derive?: (params: Params, key: CryptoKey, bits: number | null) => Bytes;
}

export const failure = (name: string, message: string): DOMException => new DOMException(message, `${name}Error`);
export const unrecognized = (): DOMException => failure('NotSupported', 'Unrecognized algorithm name');

export function required<T>(params: Params, member: string): T {
  if (params[member] !== undefined) return params[member] as T;
  throw coded(TypeError, 'ERR_MISSING_OPTION', `${params.name} needs the option '${member}'`);
}

const bytesIn = (params: Params, member: string): Bytes => bytesOf(`algorithm.${member}`, required(params, member));
const optionalBytes = (params: Params, member: string): Bytes | undefined =>
  params[member] === undefined ? undefined : bytesIn(params, member);

export function hashName(hash: unknown): string {
  const name = `${(hash as Params | undefined)?.name ?? hash}`.toUpperCase();
  if (!/^SHA-(1|256|384|512)$/.test(name)) throw unrecognized();
  return name;
}

const secretOf = (key: CryptoKey): Bytes => materialOf(key).bytes;
const hashOf = (key: CryptoKey): string => hashName(key.algorithm.hash);

function runAES(params: Params, key: CryptoKey, decrypt: boolean, iv: Bytes, data: Bytes): [Bytes, tag: Bytes] {
  const mode = params.name === 'AES-KW' ? 'wrap' : params.name.slice('AES-'.length).toLowerCase();
  const counterBits = mode === 'ctr' ? required<number>(params, 'length') : 0;
  if (mode === 'ctr' && !(counterBits >= 1 && counterBits <= 128 && data.length <= 16 * 2 ** counterBits)) {
    throw failure('Operation', 'AES-CTR algorithm.length must be between 1 and 128, and enough for the data');
  }
  const handle = startCipher(`aes-${key.algorithm.length}-${mode}`, decrypt, secretOf(key), iv, counterBits);
  try {
    const body = updateCipher(handle, data, true);
    const [last, tag] = endCipher(handle, true, optionalBytes(params, 'additionalData'));
    return [last.length === 0 ? body : joinBytes([body, last]), tag];
  } finally {
    release(handle);
  }
}

const wrapping: KeyUsage[] = ['wrapKey', 'unwrapKey'];
const encrypting: KeyUsage[] = ['encrypt', 'decrypt', ...wrapping];
const signing: KeyUsage[] = ['sign', 'verify'];
const deriving: KeyUsage[] = ['deriveKey', 'deriveBits'];

function aes(mode: string, ivOf: (params: Params) => Bytes): Algorithm {
  return {
    family: 'aes',
    usages: mode === 'KW' ? wrapping : encrypting,
    jwa: (bits) => `A${bits}${mode}`,
    encrypt: (params, key, data) => runAES(params, key, false, ivOf(params), data)[0],
    decrypt: (params, key, data) => runAES(params, key, true, ivOf(params), data)[0],
  };
}

function tagSize({ tagLength = 128 }: Params): number {
  if ([32, 64, 96, 104, 112, 120, 128].includes(tagLength as number)) return (tagLength as number) / 8;
  throw failure('Operation', `${tagLength} is not a valid AES-GCM tag length`);
}

const gcm: Algorithm = {
  family: 'aes',
  usages: encrypting,
  jwa: (bits) => `A${bits}GCM`,
  encrypt(params, key, data) {
    const [body, tag] = runAES(params, key, false, bytesIn(params, 'iv'), data);
    return joinBytes([body, tag.subarray(0, tagSize(params))]);
  },
  decrypt(params, key, data) {
    const size = tagSize(params);
    const [plain, tag] = runAES(params, key, true, bytesIn(params, 'iv'), data.subarray(0, -size));
    if (sameBytes(tag.subarray(0, size), data.subarray(-size))) return plain;
    throw failure('Operation', 'The operation failed for an operation-specific reason');
  },
};

function signer(family: Algorithm['family'], scheme: 'pss' | 'p1363' | 'usual', jwa?: Algorithm['jwa']): Algorithm {
  const prepare = (params: Params, key: CryptoKey, data: Bytes): Parameters<typeof sign> => {
    if (family === 'okp') return [secretOf(key), '', data, scheme, 0];
    const hash = family === 'ec' ? hashName(required(params, 'hash')) : hashOf(key);
    const saltLength = scheme === 'pss' ? required<number>(params, 'saltLength') : 0;
    return [secretOf(key), hash, digest(hash, undefined, data), scheme, saltLength];
  };
  return {
    family,
    usages: signing,
    jwa,
    sign: (params, key, data) => sign(...prepare(params, key, data)),
    verify: (params, key, data, signature) => verify(...prepare(params, key, data), signature),
  };
}

function agreeOnBits(params: Params, key: CryptoKey, bits: number | null): Bytes {
  const other = required<CryptoKey>(params, 'public');
  if (materialOf(other).type !== 'public') throw failure('InvalidAccess', 'algorithm.public must be a public key');
  if (other.algorithm.name !== params.name || materialOf(other).kind !== materialOf(key).kind) {
    throw failure('InvalidAccess', 'The public and private keys must be of the same type');
  }
  const secret = agree(secretOf(key), secretOf(other));
  if (bits === null) return secret;
  if (bits > secret.length * 8) throw failure('Operation', 'derived bit length is too small');
  const result = secret.slice(0, Math.ceil(bits / 8));
  if (bits % 8 !== 0) result[result.length - 1] &= 0xff00 >> (bits % 8);
  return result;
}

function stretcher(
  derive: (hash: string, secret: Bytes, salt: Bytes, params: Params, size: number) => Bytes,
): Algorithm {
  return {
    family: 'password',
    usages: deriving,
    derive(params, key, bits) {
      if (bits === null || bits % 8 !== 0) throw failure('Operation', 'length must be a multiple of 8');
      return derive(hashName(required(params, 'hash')), secretOf(key), bytesIn(params, 'salt'), params, bits / 8);
    },
  };
}

export const algorithms: Record<string, Algorithm> = {
  'AES-GCM': gcm,
  'AES-CBC': aes('CBC', (params) => bytesIn(params, 'iv')),
  'AES-CTR': aes('CTR', (params) => bytesIn(params, 'counter')),
  'AES-KW': aes('KW', () => new Uint8Array(8).fill(0xa6)),
  HMAC: {
    family: 'hmac',
    usages: signing,
    jwa: (bits) => `HS${bits}`,
    sign: (_, key, data) => digest(hashOf(key), secretOf(key), data),
    verify: (_, key, data, signature) => sameBytes(digest(hashOf(key), secretOf(key), data), signature),
  },
  PBKDF2: stretcher((hash, secret, salt, params, size) => {
    const iterations = required<number>(params, 'iterations');
    if (!(iterations >= 1)) throw failure('Operation', 'iterations cannot be zero');
    return pbkdf2(hash, secret, salt, Number(iterations), size);
  }),
  HKDF: stretcher((hash, secret, salt, params, size) => hkdf(hash, secret, salt, bytesIn(params, 'info'), size)),
  'RSASSA-PKCS1-v1_5': signer('rsa', 'usual', (bits) => `RS${bits}`),
  'RSA-PSS': signer('rsa', 'pss', (bits) => `PS${bits}`),
  'RSA-OAEP': {
    family: 'rsa',
    usages: encrypting,
    jwa: (bits) => (bits === '1' ? 'RSA-OAEP' : `RSA-OAEP-${bits}`),
    encrypt: (params, key, data) => rsaEncrypt(secretOf(key), data, hashOf(key), optionalBytes(params, 'label')),
    decrypt: (params, key, data) => rsaDecrypt(secretOf(key), data, hashOf(key), optionalBytes(params, 'label')),
  },
  ECDSA: signer('ec', 'p1363'),
  ECDH: { family: 'ec', usages: deriving, derive: agreeOnBits },
  Ed25519: signer('okp', 'usual'),
  X25519: { family: 'okp', usages: deriving, derive: agreeOnBits },
};

const spellings = new Map(Object.keys(algorithms).map((name) => [name.toUpperCase(), name]));

export function paramsOf(given: unknown): Params {
  const params = (typeof given === 'object' && given !== null ? given : { name: given }) as Params;
  const name = spellings.get(`${params.name}`.toUpperCase());
  if (name === undefined) throw unrecognized();
  return Object.create(params, { name: { value: name } });
}

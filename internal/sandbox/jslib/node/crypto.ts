// @engine embedded
// @module node:crypto
import { lazy, link } from '../runtime';
import { crypto as webcrypto } from '../web/crypto';
import { sameBytes } from '../web/crypto/symmetric';
import { bytesOf } from '../web/idl/conventions';
import { constants } from './crypto/constants';
import { type Encoding, withCallback } from './crypto/data';
import { hkdfSync, pbkdf2Sync, scryptSync } from './crypto/derive';
import { repeatable } from './crypto/random';
import { createHash, getHashes, Hash, Hmac, hash } from './crypto-hash';
import { coded, lacking } from './misuse';

function timingSafeEqual(a: unknown, b: unknown): boolean {
  const [first, second] = [bytesOf('buf1', a), bytesOf('buf2', b)];
  if (first.length === second.length) return sameBytes(first, second);
  throw coded(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
}

const missing = [
  'Certificate X509Certificate DiffieHellman DiffieHellmanGroup createDiffieHellman createDiffieHellmanGroup',
  'getDiffieHellman checkPrime checkPrimeSync generatePrime generatePrimeSync getCipherInfo privateEncrypt',
  'publicDecrypt setEngine setFips',
];

const crypto = {
  ...lacking('crypto', missing.join(' ').split(' ')),
  constants,
  Hash,
  Hmac,
  createHash,
  createHmac: (algorithm: string, key: unknown, options?: { encoding?: Encoding }) => new Hmac(algorithm, key, options),
  hash,
  getHashes,
  getFips: (): number => 0,
  timingSafeEqual,
  ...repeatable,
  pbkdf2: withCallback(pbkdf2Sync),
  pbkdf2Sync,
  hkdf: withCallback(hkdfSync),
  hkdfSync,
  scrypt: withCallback(scryptSync),
  scryptSync,
};

/** Most importers only hash, so these units are linked when one of their exports is first read. */
const deferred = {
  'node/crypto-ciphers': 'Cipheriv Decipheriv createCipheriv createDecipheriv getCiphers',
  'node/crypto-keys': `KeyObject createSecretKey createPublicKey createPrivateKey getCurves
    generateKey generateKeySync generateKeyPair generateKeyPairSync`,
  'node/crypto-signatures': `Sign Verify createSign createVerify sign verify
    publicEncrypt privateDecrypt diffieHellman ECDH createECDH`,
};
for (const [unit, names] of Object.entries(deferred)) {
  for (const name of names.split(/\s+/)) lazy(crypto, name, () => link(unit)[name], true);
}
lazy(crypto, 'subtle', () => webcrypto.subtle, true);

export default crypto;

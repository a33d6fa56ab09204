import { KeyObject, verify } from 'node:crypto';

const { subtle } = crypto;
const filled = (length) => Buffer.alloc(length, 'sample');
const hex = (bytes) => Buffer.from(bytes).toString('hex');
const outcome = async (action) => {
  try {
    await action();
    return 'accepted';
  } catch (error) {
    // Node 22 calls one of them InvalidAccessException, against the standard.
    return error.name.replace(/Exception$/, 'Error');
  }
};
const secret = (algorithm, usages, length = 32) => subtle.importKey('raw', filled(length), algorithm, false, usages);
const rsa = { modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: 'SHA-256' };

export async function digests() {
  const key = await subtle.importKey('raw', filled(9), { name: 'hmac', hash: 'SHA-384' }, true, ['sign']);
  return [
    hex(await subtle.digest('sha-512', filled(9).subarray(2))),
    hex(await subtle.sign('HMAC', key, filled(0))),
    [key.algorithm, `${key}`, key instanceof CryptoKey, await subtle.exportKey('jwk', key)],
  ];
}

export const ciphers = () =>
  Promise.all(
    [
      { name: 'AES-GCM', iv: filled(12) },
      { name: 'AES-GCM', iv: filled(20), additionalData: filled(3), tagLength: 96 },
      { name: 'AES-CBC', iv: filled(16) },
      { name: 'AES-CTR', counter: Buffer.alloc(16, 255), length: 8 },
      { name: 'AES-CTR', counter: Buffer.alloc(16, 255), length: 128 },
    ].map(async (params) => {
      const key = await secret(params.name, ['encrypt', 'decrypt']);
      const sealed = await subtle.encrypt(params, key, filled(40));
      return [hex(sealed), hex(await subtle.decrypt(params, key, sealed))];
    }),
  );

export const derivation = () =>
  Promise.all(
    ['PBKDF2', 'HKDF'].map(async (name) => {
      const params = { name, hash: 'SHA-256', salt: filled(8), info: filled(2), iterations: 50 };
      const base = await secret(name, ['deriveBits', 'deriveKey']);
      const key = await subtle.deriveKey(params, base, { name: 'AES-KW', length: 192 }, true, ['wrapKey', 'unwrapKey']);
      const wrapped = await subtle.wrapKey('raw', key, key, 'AES-KW');
      const unwrapped = await subtle.unwrapKey('raw', wrapped, key, 'AES-KW', 'AES-GCM', true, ['encrypt']);
      return [hex(await subtle.deriveBits(params, base, 64)), hex(wrapped), await subtle.exportKey('jwk', unwrapped)];
    }),
  );

export const signatures = () =>
  Promise.all(
    [
      { name: 'RSASSA-PKCS1-v1_5', ...rsa },
      { name: 'RSA-PSS', ...rsa, saltLength: 32 },
      { name: 'ECDSA', namedCurve: 'P-384', hash: 'SHA-256' },
      { name: 'Ed25519' },
    ].map(async (params) => {
      const pair = await subtle.generateKey(params, true, ['sign', 'verify']);
      const again = async (format, key) =>
        subtle.importKey(format, await subtle.exportKey(format, key), params, true, key.usages);
      const privateKey = await again('jwk', await again('pkcs8', pair.privateKey));
      const publicKey = await again('jwk', await again('spki', pair.publicKey));
      const signature = await subtle.sign(params, privateKey, filled(5));
      const asNode = { key: KeyObject.from(publicKey), dsaEncoding: 'ieee-p1363', padding: params.saltLength && 6 };
      return [
        [publicKey.algorithm, publicKey.usages, privateKey.usages, (await subtle.exportKey('jwk', publicKey)).alg],
        await Promise.all([5, 6].map((length) => subtle.verify(params, publicKey, signature, filled(length)))),
        verify(params.hash ? 'sha256' : null, filled(5), asNode, Buffer.from(signature)),
      ];
    }),
  );

export const agreement = () =>
  Promise.all(
    [{ name: 'ECDH', namedCurve: 'P-256' }, { name: 'X25519' }].map(async (params) => {
      const [a, b] = await Promise.all([1, 2].map(() => subtle.generateKey(params, false, ['deriveBits'])));
      const sent = await subtle.importKey('raw', await subtle.exportKey('raw', b.publicKey), params, true, []);
      const ours = await subtle.deriveBits({ ...params, public: sent }, a.privateKey, 128);
      const theirs = await subtle.deriveBits({ ...params, public: a.publicKey }, b.privateKey, null);
      return [ours.byteLength, theirs.byteLength, hex(theirs).startsWith(hex(ours))];
    }),
  );

export async function oaep() {
  const params = { name: 'RSA-OAEP', label: filled(2) };
  const { publicKey, privateKey } = await subtle.generateKey({ ...params, ...rsa }, false, ['encrypt', 'decrypt']);
  const sealed = await subtle.encrypt(params, publicKey, filled(7));
  const unlabelled = await outcome(() => subtle.decrypt('RSA-OAEP', privateKey, sealed));
  return [hex(await subtle.decrypt(params, privateKey, sealed)), unlabelled];
}

export async function refusals() {
  const gcm = { name: 'AES-GCM', iv: filled(12) };
  const key = await secret(gcm, ['decrypt']);
  const jwk = { kty: 'oct', k: filled(16).toString('base64url') };
  return Promise.all(
    [
      () => subtle.digest('MD5', filled(1)),
      () => subtle.digest('SHA-1', 'text'),
      () => subtle.encrypt(gcm, key, filled(1)),
      () => subtle.decrypt(gcm, key, filled(30)),
      () => subtle.decrypt(gcm, key, filled(0)),
      () => subtle.decrypt('AES-GCM', key, filled(30)),
      () => subtle.exportKey('raw', key),
      () => secret(gcm, ['sign']),
      () => secret(gcm, []),
      () => secret(gcm, ['encrypt'], 5),
      () => subtle.importKey('jwk', { ...jwk, alg: 'A256GCM' }, gcm, true, ['encrypt']),
      () => subtle.importKey('jwk', { ...jwk, ext: false }, gcm, true, ['encrypt']),
      () => subtle.importKey('spki', filled(9), 'Ed25519', true, ['verify']),
      () => crypto.getRandomValues(new Float32Array(1)),
      () => crypto.getRandomValues(new Uint8Array(65537)),
    ].map(outcome),
  );
}

import crypto from 'node:crypto';
import { Readable, Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';

const thrown = (action) => {
  try {
    return action();
  } catch (error) {
    return [error.name, error.code, error.message];
  }
};
const filled = (length) => Buffer.alloc(length, 'sample');

export const hashes = () =>
  'md5 sha1 sha224 SHA256 sha-256 RSA-SHA384 sha512 sha512-256 sha3-256 ripemd160 blake2b512 blake2s256'
    .split(' ')
    .map((name) => [
      crypto
        .createHash(name)
        .update('é\ud800')
        .update('ff', 'hex')
        .update(new Uint16Array([1]))
        .digest('base64url'),
      crypto.createHmac(name, '').update('a').digest('hex'),
      crypto.createHmac(name, crypto.createSecretKey(filled(200))).digest(),
      crypto.hash(name, ''),
    ]);

export function hashStates() {
  const hash = crypto.createHash('sha256').update('a');
  const copy = hash.copy();
  return [
    hash.update('b').digest('hex'),
    copy.digest('latin1'),
    thrown(() => hash.digest()),
    thrown(() => crypto.createHash('nope')),
    thrown(() => crypto.createHmac('nope', 'k')),
    thrown(() => crypto.createHash('md5').update(1)),
    thrown(() => crypto.timingSafeEqual(filled(1), filled(2))),
  ];
}

export async function asStreams() {
  const [piped, ended] = [crypto.createHash('md5'), crypto.createHash('md5')];
  await pipeline(Readable.from(['a', filled(9)]), piped);
  ended.setEncoding('hex');
  ended.end('a');
  const [sealed] = await Promise.all([
    Readable.from(['a', filled(40)])
      .pipe(crypto.createCipheriv('aes128', filled(16), filled(16)))
      .toArray(),
    new Promise((resolve) => ended.on('finish', resolve)),
  ]);
  return [piped.digest('hex'), ended.read(), Buffer.concat(sealed), crypto.createHash('md5') instanceof Transform];
}

export const derivation = async () => [
  crypto.pbkdf2Sync('pässword', 'salt', 100, 20, 'sha512'),
  await promisify(crypto.pbkdf2)('', filled(3), 1, 5, 'sha1'),
  Buffer.from(crypto.hkdfSync('sha256', 'key', '', 'info', 40)),
  await promisify(crypto.scrypt)('password', 'salt', 16, { N: 1024 }),
  thrown(() => crypto.scryptSync('a', 'b', 8, { N: 1 << 20 }))[1],
  thrown(() => crypto.pbkdf2Sync('a', 'b', 0, 8, 'sha1')),
];

export async function random() {
  const partly = crypto.randomFillSync(Buffer.alloc(40), 4, 32);
  return [
    [partly.readUInt32BE(0), partly.readUInt32BE(36), partly.some(Boolean)],
    (await promisify(crypto.randomBytes)(5)).length,
    [...new Set(Array.from({ length: 300 }, () => crypto.randomInt(-1, 2)))].sort(),
    /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
    thrown(() => crypto.randomBytes(-1)),
    thrown(() => crypto.randomInt(3, 3)),
  ];
}

export const ciphers = () =>
  [
    ['aes-128-cbc', 16, 16],
    ['aes-192-ecb', 24, 0],
    ['aes-256-ctr', 32, 16],
    ['aes-256-gcm', 32, 12],
    ['aes-128-gcm', 16, 16],
    ['chacha20-poly1305', 32, 12],
  ].map(([name, keySize, ivSize]) => {
    const args = [name, filled(keySize), filled(ivSize)];
    const authenticates = /gcm|poly/.test(name);
    const [cipher, decipher] = [crypto.createCipheriv(...args), crypto.createDecipheriv(...args)];
    if (authenticates) for (const each of [cipher, decipher]) each.setAAD(filled(3));
    const pieces = [cipher.update('é'.repeat(9), 'utf8', 'base64'), cipher.update(filled(14), null, 'base64')];
    pieces.push(cipher.final('base64'));
    if (authenticates) decipher.setAuthTag(cipher.getAuthTag());
    const opened = decipher.update(pieces.join(''), 'base64', 'utf8') + decipher.final('utf8');
    return [pieces, authenticates && cipher.getAuthTag(), opened];
  });

export function cipherFaults() {
  const open = (name, data) => {
    const decipher = crypto.createDecipheriv(name, filled(16), filled(16));
    decipher.update(data);
    return decipher;
  };
  return [
    () => crypto.createCipheriv('nope', filled(16), null),
    () => crypto.createCipheriv('aes-256-cbc', filled(16), filled(16)),
    () => crypto.createCipheriv('aes-128-cbc', filled(16), filled(3)),
    () => open('aes-128-cbc', filled(16)).final(),
    () => open('aes-128-cbc', filled(17)).final(),
    () => open('aes-128-cbc', filled(16)).setAutoPadding(false).final(),
    () => open('aes-128-gcm', filled(5)).final(),
    () => open('aes-128-gcm', filled(5)).setAuthTag(filled(16)).final(),
    () => open('aes-128-gcm', filled(5)).setAuthTag(filled(1)),
  ].map(thrown);
}

const keyKinds = [
  ['rsa', { modulusLength: 1024 }, 'pkcs1'],
  ['ec', { namedCurve: 'P-256' }, 'sec1'],
  ['ec', { namedCurve: 'secp521r1' }, 'pkcs8'],
  ['ed25519', {}, 'pkcs8'],
];

export const signatures = () =>
  Promise.all(
    keyKinds.map(async ([kind, options, type]) => {
      const { publicKey, privateKey } = await promisify(crypto.generateKeyPair)(kind, options);
      const pem = privateKey.export({ type, format: 'pem' });
      const jwk = privateKey.export({ format: 'jwk' });
      const der = { key: publicKey.export({ type: 'spki', format: 'der' }), type: 'spki', format: 'der' };
      const hash = kind === 'ed25519' ? null : 'sha384';
      const variant = kind === 'rsa' ? { padding: 6, saltLength: -1 } : { dsaEncoding: 'ieee-p1363' };
      const signature = crypto.sign(hash, filled(5), { key: pem, ...variant });
      return [
        [publicKey.asymmetricKeyType, Object.values(publicKey.asymmetricKeyDetails).map(String)],
        [pem.split('\n')[0], Object.keys(jwk).sort(), signature.length],
        [
          crypto.createPrivateKey({ key: jwk, format: 'jwk' }).equals(privateKey),
          crypto.createPublicKey(pem).equals(publicKey),
        ],
        [5, 6].map((length) => crypto.verify(hash, filled(length), { ...der, ...variant }, signature)),
        hash && crypto.createVerify(hash).update('a').verify(publicKey, crypto.createSign(hash).update('a').sign(pem)),
      ];
    }),
  );

export function knownKeys() {
  const key = Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), filled(32)]);
  const ed25519 = crypto.createPrivateKey({ key, format: 'der', type: 'pkcs8' });
  const [ours, theirs] = [1, 2].map((byte) => {
    const side = crypto.createECDH('prime256v1');
    side.setPrivateKey(Buffer.alloc(32, byte));
    return side;
  });
  return [
    crypto.sign(null, filled(3), ed25519),
    crypto.createPublicKey(ed25519).export({ type: 'spki', format: 'pem' }),
    [ours.getPublicKey('hex', 'compressed'), ours.computeSecret(theirs.getPublicKey(null, 'compressed'))],
    thrown(() => crypto.createPrivateKey('a shared secret')),
    thrown(() => crypto.createHmac('sha1', ed25519)),
  ];
}

export function encryption() {
  const { publicKey, privateKey } = crypto.generateKeyPairSync('rsa', { modulusLength: 1024 });
  const sealed = crypto.publicEncrypt({ key: publicKey, oaepHash: 'sha256' }, filled(8));
  const opened = crypto.privateDecrypt({ key: privateKey, oaepHash: 'sha256' }, sealed);
  return [opened, thrown(() => crypto.privateDecrypt(privateKey, sealed))[0]];
}

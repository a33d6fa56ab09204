import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import zlib from 'node:zlib';

const thrown = (action) => {
  try {
    return `${action()}`;
  } catch (error) {
    return [error.name, error.code, error.errno, error.message];
  }
};
const text = 'brötchen, '.repeat(500);
const pairs = [
  ['Gzip', 'Gunzip'],
  ['Gzip', 'Unzip'],
  ['Deflate', 'Inflate'],
  ['Deflate', 'Unzip'],
  ['DeflateRaw', 'InflateRaw'],
  ['BrotliCompress', 'BrotliDecompress'],
];
const lower = (name) => name[0].toLowerCase() + name.slice(1);

export const roundTrips = () =>
  Promise.all(
    pairs.flatMap(([pack, unpack]) =>
      [text, ''].map(async (input) => {
        const packed = zlib[`${lower(pack)}Sync`](input);
        const byByte = Readable.from([...packed].map((byte) => Buffer.of(byte))).pipe(zlib[`create${unpack}`]());
        const streamed = Buffer.concat(await Readable.from([input]).pipe(new zlib[pack]()).toArray());
        const outputs = [Buffer.concat(await byByte.toArray()), await promisify(zlib[lower(unpack)])(streamed)];
        return [packed.length < 100, ...outputs.map((output) => `${output}` === input)];
      }),
    ),
  );

export function faults() {
  const packed = zlib.gzipSync(text);
  const wrongSum = Buffer.from(packed).fill(0, packed.length - 8, packed.length - 4);
  const dictionary = Buffer.from(text);
  return [
    () => zlib.gunzipSync('plain'),
    () => zlib.inflateSync('plain'),
    () => zlib.gunzipSync(''),
    () => zlib.gunzipSync(packed.subarray(0, 20)),
    () => zlib.brotliDecompressSync(zlib.brotliCompressSync(text).subarray(0, 10)),
    () => zlib.gunzipSync(wrongSum),
    () => zlib.gunzipSync(packed, { maxOutputLength: 100 }),
    () => zlib.gunzipSync(packed.subarray(0, -8), { finishFlush: zlib.constants.Z_SYNC_FLUSH }).length,
    () => zlib.gunzipSync(Buffer.concat([packed, packed, Buffer.alloc(30)])).length,
    () => zlib.inflateSync(zlib.deflateSync(text, { dictionary }), { dictionary }).length,
    () => zlib.inflateSync(zlib.deflateSync(text, { dictionary })),
    () => zlib.gzipSync(text, { level: 10 }),
    () => zlib.gzipSync(5),
  ].map(thrown);
}

/** Unpacks at once and as a stream, and gives the text of each, or `failed`. */
async function unpackBothWays(kind, input, options) {
  const atOnce = async () => zlib[`${lower(kind)}Sync`](input, options);
  const streamed = async () => Buffer.concat(await new zlib[kind](options).end(input).toArray());
  return Promise.all([atOnce(), streamed()].map((output) => output.then(String, () => 'failed')));
}

export function damagedBrotli() {
  const packed = zlib.brotliCompressSync('ein Brötchen, zwei Brötchen, drei Brötchen');
  const cutShort = [...packed.keys()].map((length) => packed.subarray(0, length));
  const inputs = [...cutShort, packed, Buffer.concat([packed, packed]), Buffer.from('plain text here')];
  return Promise.all(inputs.map((input) => unpackBothWays('BrotliDecompress', input)));
}

export function dictionaries() {
  const dictionary = Buffer.from('hello world');
  const packed = [
    ['InflateRaw', Buffer.from('cb403001', 'hex')],
    ['Inflate', zlib.deflateSync('hello, world', { dictionary })],
    ['Inflate', zlib.deflateSync('', { dictionary, level: 1 })],
  ];
  return Promise.all(
    packed.flatMap(([kind, input]) => [{ dictionary }, {}].map((options) => unpackBothWays(kind, input, options))),
  );
}

export function large() {
  const data = Buffer.alloc(9 << 20, 'abcdefg');
  return zlib.gunzipSync(zlib.gzipSync(data, { level: 1 })).equals(data);
}

export async function slowReader() {
  const packed = zlib.gzipSync(Buffer.alloc(4 << 20));
  const gunzip = zlib.createGunzip();
  let [total, mostWaiting] = [0, 0];
  const write = (chunk, _encoding, done) => {
    total += chunk.length;
    mostWaiting = Math.max(mostWaiting, gunzip.readableLength);
    setImmediate(done);
  };
  await pipeline(Readable.from([packed, packed]), gunzip, new Writable({ write }));
  return [total, mostWaiting < 1 << 20];
}

export async function flushing() {
  const gzip = zlib.createGzip();
  const gunzip = gzip.pipe(zlib.createGunzip());
  gzip.write('early');
  gzip.flush();
  const [first] = await once(gunzip, 'data');
  gzip.end();
  await once(gunzip, 'end');
  return [`${first}`, gzip.bytesWritten, gzip instanceof zlib.Gzip];
}

export const streamFaults = () =>
  Promise.all(
    ['plain', zlib.gzipSync(text).subarray(0, 20)].map((input) =>
      zlib
        .createGunzip()
        .end(input)
        .toArray()
        .catch((error) => error.code),
    ),
  );

export const checksums = () => [zlib.crc32('héllo'), zlib.crc32(Buffer.from('b'), zlib.crc32('a')), zlib.codes];

export async function withoutNew() {
  function Heir(options) {
    zlib.Inflate.call(this, options);
  }
  Object.setPrototypeOf(Heir.prototype, zlib.Inflate.prototype);
  const packed = Buffer.concat(await zlib.Deflate().end('the old way').toArray());
  const heir = new Heir({ chunkSize: 64 });
  heir._handle.writeSync(zlib.constants.Z_FINISH, packed, 0, packed.length, heir._outBuffer, 0, heir._chunkSize);
  const direct = heir._outBuffer.toString('utf8', 0, 64 - heir._writeState[0]);
  return [direct, heir instanceof zlib.Inflate, String(await new Heir().end(packed).toArray())];
}

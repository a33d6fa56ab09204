import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import readlinePromises from 'node:readline/promises';
import Stream, { Duplex, duplexPair, PassThrough, Readable, Transform, Writable } from 'node:stream';
import { arrayBuffer, blob, json, text } from 'node:stream/consumers';
import { finished, pipeline } from 'node:stream/promises';

const bytes = (...chunks) =>
  Readable.from(
    chunks.map((chunk) => Buffer.from(chunk)),
    { objectMode: false },
  );
const failure = ({ name, code, message }) => [name, code ?? null, message];
const collector = (seen) =>
  new Writable({
    highWaterMark: 1,
    write: (chunk, _encoding, done) => setImmediate(done, void seen.push(String(chunk))),
  });

export const identity = () => [
  new PassThrough() instanceof EventEmitter,
  new Readable() instanceof Stream,
  new Duplex() instanceof Writable,
  new Readable().readableHighWaterMark,
  Stream.promises.pipeline === pipeline,
];

export async function piping() {
  const seen = [];
  const upper = new Transform({ transform: (chunk, _encoding, done) => done(null, String(chunk).toUpperCase()) });
  await pipeline(
    Readable.from(['a', 'b']),
    upper,
    async function* (source) {
      for await (const chunk of source) yield* String(chunk);
    },
    collector(seen),
  );
  return seen;
}

export const plainBytes = async () =>
  Buffer.isBuffer((await once(new PassThrough().end(new Uint8Array(1)), 'data'))[0]);
export const splitCharacter = async () => (await bytes([0xe2, 0x82], [0xac]).setEncoding('utf8').toArray()).join('');
export const otherEncoding = async () => (await bytes([0xfb], [0xff]).setEncoding('base64url').toArray()).join('');
export const operators = () =>
  Readable.from([1, 2, 3, 4])
    .filter((n) => n % 2 === 0)
    .map(async (n) => n * 2)
    .toArray();
export const fromFunction = () =>
  text(
    Duplex.from(async function* (source) {
      yield* source;
    }).end('same'),
  );
export const consumers = async () => [
  await json(bytes('{"a"', ':1}')),
  (await arrayBuffer(bytes('ab', 'c'))).byteLength,
  await (await blob(bytes('x'))).text(),
];

export function failures() {
  const broken = new Readable({
    read() {
      this.destroy(new Error('broken'));
    },
  });
  return Promise.all(
    [
      pipeline(broken, new PassThrough()),
      finished(new PassThrough().destroy()),
      pipeline(new PassThrough(), new PassThrough(), { signal: AbortSignal.timeout(1) }),
      new Promise((_resolve, reject) => new PassThrough().on('error', reject).end().write('late')),
      new Promise((resolve) => setTimeout(resolve, 20)),
    ].map((work) => work.then(() => null, failure)),
  );
}

export async function webBridges() {
  const seen = [];
  await Readable.toWeb(bytes('a')).pipeTo(Writable.toWeb(collector(seen)));
  await pipeline(bytes('b'), Writable.fromWeb(new WritableStream({ write: (chunk) => void seen.push(String(chunk)) })));
  seen.push(await text(Readable.fromWeb(new Blob(['c']).stream())));
  seen.push(await text(Duplex.fromWeb(new TransformStream()).end('d')));
  seen.push(await text(new Blob(['e']).stream().pipeThrough(Duplex.toWeb(new PassThrough()))));
  return seen;
}

export async function webFailures() {
  const source = new PassThrough();
  await Readable.toWeb(source).cancel(new Error('enough'));
  const broken = new ReadableStream({ pull: (controller) => controller.error(new Error('broken')) });
  return [source.destroyed, await text(Readable.fromWeb(broken)).catch(failure)];
}

export const webInPipeline = async () => {
  const seen = [];
  await pipeline(new Blob(['a']).stream(), collector(seen));
  return seen;
};

export function pair() {
  const [left, right] = duplexPair();
  left.end('across');
  return text(right);
}

export async function lines() {
  const seen = [];
  const input = bytes('a\r', '\nb\n\nc\rd', [0xe2, 0x82], [0xac], '\nlast');
  for await (const line of createInterface({ input, crlfDelay: Infinity })) seen.push(line);
  return seen;
}

export async function manyLines() {
  let count = 0;
  for await (const line of createInterface({ input: Readable.from(Array(5).fill('x\n'.repeat(1500))) }))
    count += line.length;
  return count;
}

export async function question() {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const reader = readlinePromises.createInterface({ input, output });
  const answer = reader.question('name? ');
  input.end('Alpha\n');
  await once(reader, 'close');
  return [await answer, String(output.read())];
}

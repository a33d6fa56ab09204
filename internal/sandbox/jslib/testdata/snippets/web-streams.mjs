import { randomBytes } from 'node:crypto';
import * as web from 'node:stream/web';
import { gunzipSync, gzipSync } from 'node:zlib';

const collect = async (stream) => Buffer.concat(await Array.fromAsync(stream));

export async function piping() {
  const doubled = new TransformStream({ transform: (n, controller) => controller.enqueue(2 * n) });
  const [first, second] = ReadableStream.from([1, 2, 3]).pipeThrough(doubled).tee();
  const written = [];
  await first.pipeTo(new WritableStream({ write: (n) => void written.push(n) }));
  return [written, await Array.fromAsync(second), web.ReadableStream === ReadableStream, typeof web.TextDecoderStream];
}

export async function bytes() {
  const stream = new ReadableStream({
    type: 'bytes',
    start: (controller) => controller.enqueue(Uint8Array.of(1, 2, 3)),
  });
  return [...(await stream.getReader({ mode: 'byob' }).read(new Uint8Array(2))).value];
}

export function aborted() {
  const signal = AbortSignal.abort();
  return new ReadableStream().pipeTo(new WritableStream(), { signal }).catch((error) => error.name);
}

export function compression() {
  const data = Buffer.concat([randomBytes(100_000), Buffer.alloc(3 << 20)]);
  return Promise.all(
    ['gzip', 'deflate', 'deflate-raw'].map(async (format) => {
      const packed = ReadableStream.from([data, data]).pipeThrough(new CompressionStream(format));
      return (await collect(packed.pipeThrough(new DecompressionStream(format)))).equals(Buffer.concat([data, data]));
    }),
  );
}

export async function writtenBeforeRead() {
  const { readable, writable } = new CompressionStream('gzip');
  const writer = writable.getWriter();
  await writer.write(Buffer.from('small'));
  await writer.close();
  return gunzipSync(await collect(readable)).toString();
}

export function damaged() {
  return Promise.all(
    [Buffer.from('not gzip at all'), gzipSync('cut short').subarray(0, 14)].map((data) =>
      collect(ReadableStream.from([data]).pipeThrough(new DecompressionStream('gzip'))).catch((error) => error.code),
    ),
  );
}

// Streams that stand for other streams: the bridges between Node's and the web's, and `duplexPair`.
import { Duplex, type DuplexOptions, finished, Readable, Writable } from 'node:stream';
import { abortError, invalidType } from './misuse';

type Done = (error?: Error | null) => void;

const asAbort = (error: NodeJS.ErrnoException): Error =>
  error.code === 'ERR_STREAM_PREMATURE_CLOSE' ? Object.assign(abortError(), { cause: error }) : error;

export function readableToWeb(source: Readable, options?: { strategy?: QueuingStrategy }): ReadableStream {
  if (typeof source?.read !== 'function') throw invalidType('streamReadable', 'an stream.Readable', source);
  const { readableObjectMode: objects, readableHighWaterMark: highWaterMark } = source;
  let cancelled = false;
  const start = (controller: ReadableStreamDefaultController): void => {
    source.pause();
    finished(source, { writable: false }, (error) => {
      if (cancelled) return;
      if (error) controller.error(asAbort(error));
      else controller.close();
    });
    source.on('data', (chunk: unknown) => {
      if (cancelled) return;
      controller.enqueue(!objects && Buffer.isBuffer(chunk) ? new Uint8Array(chunk) : chunk);
      if ((controller.desiredSize ?? 0) <= 0) source.pause();
    });
  };
  const cancel = (reason?: Error): void => {
    cancelled = true;
    source.destroy(reason);
  };
  const strategy = options?.strategy ?? { highWaterMark, size: (chunk: Uint8Array) => (objects ? 1 : chunk.length) };
  return new ReadableStream({ start, pull: () => void source.resume(), cancel }, strategy);
}

export function writableToWeb(sink: Writable): WritableStream {
  if (typeof sink?.write !== 'function') throw invalidType('streamWritable', 'an stream.Writable', sink);
  const ended = Promise.withResolvers<void>();
  // The web stream reports the failure, whether or not anybody closes it.
  ended.promise.catch(() => {});
  let drained: PromiseWithResolvers<void> | undefined;
  sink.on('drain', () => drained?.resolve());
  return new WritableStream({
    start(controller) {
      finished(sink, { readable: false }, (error) => {
        const failure = error ? asAbort(error) : abortError();
        if (error) ended.reject(failure);
        else ended.resolve();
        drained?.reject(failure);
        controller.error(failure);
      });
    },
    write(chunk) {
      drained = sink.write(chunk) ? undefined : Promise.withResolvers();
      return drained?.promise;
    },
    close() {
      sink.end();
      return ended.promise;
    },
    abort: (reason) => void sink.destroy(reason),
  });
}

export const duplexToWeb = (duplex: Duplex): ReadableWritablePair => ({
  readable: readableToWeb(duplex),
  writable: writableToWeb(duplex),
});

/** Makes a stream of Node's whose work is done by one web stream, or by a pair. */
function fromWeb<S extends Readable | Writable>(
  Kind: new (options: DuplexOptions) => S,
  { readable, writable }: Partial<ReadableWritablePair>,
  options?: DuplexOptions,
): S {
  const reader = readable?.getReader();
  const writer = writable?.getWriter();
  const settle = (work: Promise<unknown> | undefined, done: Done): void => void work?.then(() => done(), done);
  const stream = new Kind({
    ...options,
    read() {
      reader?.read().then(({ done, value }) => this.push(done ? null : value), fail);
    },
    write: (chunk, _encoding, done) => settle(writer?.write(chunk), done),
    final: (done) => settle(writer?.close(), done),
    destroy: (error, done) =>
      void Promise.allSettled([reader?.cancel(error), writer?.abort(error)]).then(() => done(error)),
  });
  const fail = (error: Error): void => void stream.destroy(error);
  reader?.closed.catch(fail);
  writer?.closed.catch(fail);
  return stream;
}

export function readableFromWeb(readable: ReadableStream, options?: DuplexOptions): Readable {
  if (readable instanceof ReadableStream) return fromWeb(Readable as new () => Readable, { readable }, options);
  throw invalidType('readableStream', 'an instance of ReadableStream', readable);
}

export function writableFromWeb(writable: WritableStream, options?: DuplexOptions): Writable {
  if (writable instanceof WritableStream) return fromWeb(Writable as new () => Writable, { writable }, options);
  throw invalidType('writableStream', 'an instance of WritableStream', writable);
}

export function duplexFromWeb(pair: ReadableWritablePair, options?: DuplexOptions): Duplex {
  return fromWeb(Duplex, pair, { allowHalfOpen: false, ...options });
}

export function duplexPair(options?: DuplexOptions): Duplex[] {
  const waiting: (Done | undefined)[] = [];
  const sides: Duplex[] = [0, 1].map(
    (side) =>
      new Duplex({
        ...options,
        read() {
          const done = waiting[side];
          waiting[side] = undefined;
          done?.();
        },
        write(chunk, _encoding, done) {
          if (sides[1 - side].push(chunk)) done();
          else waiting[1 - side] = done;
        },
        final(done) {
          sides[1 - side].push(null);
          done();
        },
      }),
  );
  return sides;
}

import { type HostError, notify, type Reply, request } from '../../runtime';
import type { Bytes } from '../idl/conventions';
import { checkChunk, ownBytes, type Rest } from './content';

/** The most that one request to the host carries of an upload. */
const pieceSize = 1 << 20;

/** Wraps the host's error as Node does. Its text is in the message where the tool's author has something to change. */
export function failure(summary: string, cause: HostError): Error {
  if (cause.name === 'AbortError') return cause;
  const actionable = ['ERR_ACCESS_DENIED', 'EMFILE', 'ERR_TOO_MANY_REQUESTS', 'UND_ERR_RES_EXCEEDED_MAX_SIZE'];
  let message = actionable.includes(cause.code) ? `${summary}: ${cause.message}` : summary;
  // The request was wrong in itself.
  if (cause.name === 'TypeError') message = cause.message;
  const error = new TypeError(message, { cause });
  error.stack = cause.stack;
  return error;
}

/** A request or a response that the host holds open. */
export class Exchange {
  readonly #abort = (): void => this.stop(this.signal?.reason);
  /** Why it was closed early, if it was. */
  #stopped: { reason: unknown } | undefined;
  #open = true;

  constructor(
    readonly handle: number,
    readonly signal: AbortSignal | undefined,
  ) {
    if (signal?.aborted) this.#abort();
    else signal?.addEventListener('abort', this.#abort);
  }

  /** Closes it, and has whatever waits on it fail for this reason. */
  stop(reason: unknown): void {
    this.#stopped ??= { reason };
    this.close();
  }

  close(): void {
    if (this.#open) notify('close', { handle: this.handle });
    this.closed();
  }

  /** The host has closed it. */
  closed(): void {
    this.#open = false;
    this.signal?.removeEventListener('abort', this.#abort);
  }

  async ask<T>(op: string, args: object, summary: string, body?: string | Bytes): Promise<Reply<T>> {
    let reply: Reply<T> | undefined;
    try {
      if (this.#stopped === undefined) reply = await request<T>(op, { ...args, handle: this.handle }, body);
    } catch (error) {
      this.stop(failure(summary, error as HostError));
    }
    if (this.#stopped !== undefined) throw this.#stopped.reason;
    return reply as Reply<T>;
  }

  /** Sends the request's body. It never fails itself: a fault shows in the request. */
  async upload(chunks: Iterable<unknown> | AsyncIterable<unknown>): Promise<void> {
    const write = (piece: Bytes | undefined): Promise<boolean> =>
      request('http.write', { handle: this.handle, end: piece === undefined }, piece).then(
        () => true,
        () => false,
      );
    try {
      for await (const given of chunks) {
        const chunk = typeof given === 'string' ? ownBytes(given) : checkChunk(given);
        for (let at = 0; at < chunk.length; at += pieceSize) {
          if (!(await write(chunk.subarray(at, at + pieceSize)))) return;
        }
      }
      await write(undefined);
    } catch (cause) {
      this.stop(new TypeError('fetch failed', { cause }));
    }
  }
}

// A FinalizationRegistry would wait for a collection, which a loop that makes no cycles never causes.
const downloads = new Map<WeakRef<Download>, Exchange>();
const fewDownloads = 16;
let nextSweep = fewDownloads;

function closeDropped(): void {
  for (const [download, exchange] of downloads) {
    if (download.deref() !== undefined) continue;
    downloads.delete(download);
    exchange.close();
  }
  nextSweep = Math.min(2 * downloads.size, downloads.size + 256) + fewDownloads;
}

/** The rest of a response. One that the tool drops unread is closed as others are opened. */
export class Download implements Rest {
  constructor(readonly exchange: Exchange) {
    if (downloads.size >= nextSweep) closeDropped();
    downloads.set(new WeakRef(this), exchange);
  }

  async read(whole: boolean): Promise<Reply<boolean>> {
    const reply = await this.exchange.ask<boolean>('http.read', { whole }, 'terminated');
    if (reply.value) this.exchange.closed();
    return reply;
  }

  close(): void {
    this.exchange.close();
  }
}

import { Readable } from 'node:stream';
import type { Socket } from '../net-socket';

/** Of these, a repeat is dropped rather than joined. */
const single = new Set(
  `age authorization content-length content-type etag expires from host if-modified-since if-unmodified-since
last-modified location max-forwards proxy-authorization referer retry-after server user-agent`.split(/\s/),
);

/** A response. Whoever makes one gives it a `_read`. */
export class IncomingMessage extends Readable {
  httpVersion = '1.1';
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  statusCode: number | null = null;
  statusMessage: string | null = null;
  headers: Record<string, string | string[]> = {};
  rawHeaders: string[] = [];
  trailers = {};
  rawTrailers: string[] = [];
  url = '';
  method = null;
  complete = false;
  aborted = false;
  req: unknown;

  constructor(public socket?: Socket) {
    super();
  }

  get connection(): Socket | undefined {
    return this.socket;
  }

  get headersDistinct(): Record<string, string[]> {
    return distinct(this.rawHeaders);
  }

  setTimeout(milliseconds: number, listener?: () => void): this {
    if (listener) this.on('timeout', listener);
    this.socket?.setTimeout(milliseconds);
    return this;
  }

  override _read(): void {}

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.readableEnded || !this.complete) {
      this.aborted = true;
      this.emit('aborted');
    }
    // As in Node, a response that breaks off is an error only to those who listen for one.
    done(this.listenerCount('error') > 0 ? error : null);
  }
}

function distinct(raw: string[]): Record<string, string[]> {
  const lists: Record<string, string[]> = Object.create(null);
  for (let i = 0; i < raw.length; i += 2) {
    const key = raw[i].toLowerCase();
    lists[key] ??= [];
    lists[key].push(raw[i + 1]);
  }
  return lists;
}

export function joinHeaders(raw: string[]): IncomingMessage['headers'] {
  return Object.fromEntries(
    Object.entries(distinct(raw)).map(([key, values]) => {
      if (key === 'set-cookie') return [key, values];
      return [key, single.has(key) ? values[0] : values.join(key === 'cookie' ? '; ' : ', ')];
    }),
  );
}

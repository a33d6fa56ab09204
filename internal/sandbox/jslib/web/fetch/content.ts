import { link, native } from '../../runtime';
import { type Bytes, bytesOf, isBinary, joinBytes } from '../idl/conventions';

const encode = native<(text: string) => Bytes>('text.encode');
const decode = native<(encoding: string, bytes: Bytes, last: true) => [text: string]>('text.decode');

export const blobs = (): typeof import('../blob') => link('web/blob');
export const forms = (): typeof import('../form-data') => link('web/form-data');

/** The part of a response's body that is still with the host. */
export interface Rest {
  /** `whole` says that all of it is being collected. */
  read(whole: boolean): Promise<{ value: boolean; body: Uint8Array }>;
  close(): void;
}

export function textOf(data: string | Bytes): string {
  const text = typeof data === 'string' ? data : decode('utf-8', data, true)[0];
  return text[0] === '\ufeff' ? text.slice(1) : text;
}

/** The standard has no public way to ask this. Deno keeps it under a symbol, and the embedded engine's streams under a name. */
function hasBeenRead(stream: ReadableStream): boolean {
  const key = Object.getOwnPropertySymbols(stream).find((symbol) => symbol.description === '[[disturbed]]');
  return Reflect.get(stream, key ?? '_disturbed') === true;
}

/** The bytes of a body. It becomes a stream only if it was given as one, or is asked for as one. */
export class Content {
  stream: ReadableStream<Bytes> | undefined;
  rest: Rest | undefined;
  /** Reading fails once this is aborted. */
  signal: AbortSignal | undefined;
  taken = false;

  constructor(
    /** All of the body, or what came before `rest`. A blob or a clone may share it, so it is never changed. */
    public data: string | Bytes,
    /** The `Content-Type` that it implies. */
    readonly type?: string,
  ) {}

  get used(): boolean {
    return this.taken || (this.stream !== undefined && hasBeenRead(this.stream));
  }

  get unusable(): boolean {
    return this.stream === undefined ? this.taken : this.used || this.stream.locked;
  }

  /** Gives the whole body, once. */
  take(): string | Bytes | Promise<Bytes> {
    if (this.unusable) throw new TypeError('Body is unusable: Body has already been read');
    if (this.signal?.aborted) throw this.signal.reason;
    this.taken = true;
    if (this.stream !== undefined) return collect(this.stream);
    return this.rest === undefined ? this.data : download(this.data as Bytes, this.rest);
  }

  toStream(): ReadableStream<Bytes> {
    if (this.stream === undefined) {
      this.stream = streamOf(this.taken ? '' : this.data, this.taken ? undefined : this.rest, this.signal);
      if (this.taken) this.stream.getReader();
    }
    return this.stream;
  }

  clone(): Content {
    const copy = new Content(this.data, this.type);
    copy.signal = this.signal;
    if (this.stream !== undefined || this.rest !== undefined) [this.stream, copy.stream] = this.toStream().tee();
    return copy;
  }

  /** Hands the body over to another request. */
  move(): Content {
    const moved = Object.assign(new Content(''), this);
    this.taken = true;
    return moved;
  }
}

/** A copy that its receiver may change. */
export const ownBytes = (data: string | Bytes): Bytes => (typeof data === 'string' ? encode(data) : data.slice());

export function checkChunk(chunk: unknown): Bytes {
  if (chunk instanceof Uint8Array) return chunk as Bytes;
  throw new TypeError('Received non-Uint8Array chunk');
}

async function collect(stream: ReadableStream<Bytes>): Promise<Bytes> {
  const reader = stream.getReader();
  const pieces: Bytes[] = [];
  for (let next = await reader.read(); !next.done; next = await reader.read()) pieces.push(checkChunk(next.value));
  return joinBytes(pieces);
}

async function download(first: Bytes, rest: Rest): Promise<Bytes> {
  const pieces: Uint8Array[] = [first];
  for (;;) {
    const { value: last, body } = await rest.read(true);
    pieces.push(body);
    if (last) return joinBytes(pieces);
  }
}

function streamOf(data: string | Bytes, rest: Rest | undefined, signal?: AbortSignal): ReadableStream<Bytes> {
  let first: Bytes | undefined = ownBytes(data);
  let cancelled = false;
  return new ReadableStream({
    type: 'bytes',
    async pull(controller) {
      signal?.throwIfAborted();
      let piece = first;
      let last = rest === undefined;
      first = undefined;
      if (rest !== undefined && !piece?.length) {
        const reply = await rest.read(false);
        if (cancelled) return;
        piece = reply.body as Bytes;
        last = reply.value;
      }
      if (piece?.length) controller.enqueue(piece);
      if (!last) return;
      controller.close();
      controller.byobRequest?.respond(0);
    },
    cancel() {
      cancelled = true;
      rest?.close();
    },
  });
}

async function* bytesFrom(source: AsyncIterable<unknown>): AsyncGenerator<Bytes> {
  for await (const chunk of source) {
    yield typeof chunk === 'string' ? encode(chunk.toWellFormed()) : bytesOf('chunk', chunk);
  }
}

function streamed(source: AsyncIterable<unknown>, type?: string): Content {
  const content = new Content('', type);
  content.stream =
    source instanceof ReadableStream
      ? source
      : (ReadableStream as unknown as { from(source: unknown): ReadableStream<Bytes> }).from(bytesFrom(source));
  if (content.unusable) throw new TypeError('Response body object should not be disturbed or locked');
  return content;
}

export const isStreamed = (body: unknown): body is AsyncIterable<unknown> =>
  typeof body === 'object' && body !== null && Symbol.asyncIterator in body;

/** Takes anything that can be a body. Tags are compared, since `instanceof` would load each class. */
export function contentOf(body: unknown): Content {
  if (typeof body === 'string') return new Content(body.toWellFormed(), 'text/plain;charset=UTF-8');
  if (isBinary(body)) return new Content(bytesOf('body', body).slice());
  switch ((body as { [Symbol.toStringTag]?: string })[Symbol.toStringTag]) {
    case 'URLSearchParams':
      return new Content(`${body}`, 'application/x-www-form-urlencoded;charset=UTF-8');
    case 'FormData':
      if (Symbol.iterator in (body as object)) return contentOf(forms().encodeForm(body as never));
      break;
    case 'Blob':
    case 'File': {
      const { type } = body as Blob;
      if (body instanceof blobs().Blob) return new Content(blobs().contentsOf(body), type);
      return streamed((body as Blob).stream(), type);
    }
  }
  return isStreamed(body) ? streamed(body) : contentOf(`${body}`);
}

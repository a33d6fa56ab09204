// http.ClientRequest, over the host's operations that fetch uses too: grants, secrets and connections are the same.
import {
  request as ask,
  type Body,
  currentFrame,
  type HostError,
  nextTick,
  notify,
  type Reply,
  require,
  runTask,
} from '../runtime';
import { FramedUpgrade } from './http/frames';
import { IncomingMessage, joinHeaders } from './http/incoming';
import { OutgoingMessage } from './http/outgoing';
import { type RequestOptions, requestArguments, type Target, targetOf, urlOf } from './http/target';
import type { Agent } from './http-agent';
import { abortError, coded } from './misuse';
import { Upgrade } from './net/upgrade';
import { Socket } from './net-socket';

export { IncomingMessage, OutgoingMessage };

type Done = (error?: Error | null) => void;

interface Head {
  status: number;
  statusText: string;
  /** Names and values on alternate lines. */
  headers: string;
  /** Set if there is more of the body to read. */
  handle?: number;
}

/** The most that one request to the host carries of a body. */
const pieceSize = 1 << 20;

const reset = (message: string): Error => coded(Error, 'ECONNRESET', message);
const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export class ClientRequest extends OutgoingMessage {
  agent: Agent;
  protocol: string;
  host: string;
  method: string;
  path: string;
  aborted = false;
  reusedSocket = false;
  res: IncomingMessage | null = null;
  /** Stands in for the host's connection. It carries no bytes, but keeps the timeout and can be destroyed. */
  socket = new Socket();
  readonly #target: Target;
  readonly #frame = currentFrame();
  /** The body so far, until the request starts. One that is ended at once goes whole, with its length. */
  #gathered: Buffer[] | undefined = [];
  #size = 0;
  /** The body's length, if it was all given to `end`. */
  #length: number | undefined;
  /** What waits for the host to open the exchange. */
  #waiting: (() => void) | undefined;
  #handle = 0;

  constructor(...args: unknown[]) {
    super();
    const [options, listener] = requestArguments(args);
    const target = targetOf(options);
    this.#target = target;
    ({ agent: this.agent, protocol: this.protocol, host: this.host, method: this.method, path: this.path } = target);
    this.#setInitialHeaders(options);
    if (listener) this.once('response', listener);

    const { socket } = this;
    if (target.tls) Object.assign(socket, { encrypted: true });
    socket.on('error', (error) => this.destroy(error));
    socket.on('close', () => this.destroy());
    socket.on('timeout', () => {
      this.emit('timeout');
      this.res?.emit('timeout');
    });
    const timeout = options.timeout ?? this.agent.options?.timeout;
    if (timeout !== undefined) socket.setTimeout(timeout);
    if (options.signal) this.#heed(options.signal);
    nextTick(() => this.destroyed || this.emit('socket', socket));
  }

  /** A stream would stop listening once its body is written, and a request must until its response is over. */
  #heed(signal: AbortSignal): void {
    const abort = (): void => void this.destroy(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    this.once('close', () => signal.removeEventListener('abort', abort));
  }

  #setInitialHeaders({ headers, auth, setHost }: RequestOptions): void {
    if (Array.isArray(headers)) {
      const flat = headers.flat();
      for (let i = 0; i < flat.length; i += 2) this.appendHeader(flat[i], flat[i + 1]);
    } else {
      this.setHeaders(Object.entries(headers ?? {}));
    }
    if (setHost !== false && !this.hasHeader('host')) this.setHeader('Host', this.#target.authority);
    if (auth && !this.hasHeader('authorization')) {
      this.setHeader('Authorization', `Basic ${Buffer.from(auth).toString('base64')}`);
    }
  }

  get connection(): Socket {
    return this.socket;
  }

  /** Asks the host in the frame that made the request. A failure ends the request. */
  #ask<T>(op: string, args: object, body: Body | undefined, done: (reply: Reply<T>) => void): void {
    runTask(this.#frame, () =>
      ask<T>(op, { ...args, handle: this.#handle }, body).then(
        (reply) => {
          this.socket._unrefTimer();
          if (!this.destroyed || op === 'http.open') runTask(this.#frame, () => done(reply));
        },
        (error: HostError) => {
          // When a body cannot be written, the response or its failure says why.
          if (op === 'http.write') return;
          const hungUp = error.code === 'UND_ERR_SOCKET' || (this.res !== null && error.code === 'ECONNRESET');
          if (this.res !== null && !hungUp) this.res.destroy(error);
          else this.destroy(hungUp ? undefined : error);
        },
      ),
    );
  }

  #sendArguments(): object {
    const headers = this.rawHeaders();
    // The host spells the usual Host itself, as the URL has it once it is normalised.
    const host = headers.findIndex((name, i) => i % 2 === 0 && name.toLowerCase() === 'host');
    if (host >= 0 && headers[host + 1] === this.#target.authority) headers.splice(host, 2);
    // The host makes a WebSocket's key, so that a recording does not depend on it.
    const key = headers.findIndex((name, i) => i % 2 === 0 && name.toLowerCase() === 'sec-websocket-key');
    if (key >= 0) headers.splice(key, 2);
    if (!this.hasHeader('connection')) {
      headers.push(
        'Connection',
        this.agent.keepAlive || Number.isFinite(this.agent.maxSockets) ? 'keep-alive' : 'close',
      );
    }
    const url = urlOf(this.#target, this.path);
    const { tls } = this.#target;
    return { url, method: this.method, headers, length: this.#length, redirect: 'manual', raw: true, tls };
  }

  /** Sends the head and what has been gathered, which is the whole body unless it is `streamed`. */
  #start(streamed: boolean, done?: () => void): void {
    if (this.#gathered === undefined || this.destroyed) return;
    const body = Buffer.concat(this.#gathered);
    this.#gathered = undefined;
    this.headersSent = true;
    let args: object;
    try {
      args = this.#sendArguments();
    } catch (error) {
      this.destroy(error as Error);
      return;
    }
    this.#waiting = done ?? (() => {});
    this.#ask<number>('http.open', { upload: streamed }, undefined, ({ value }) => {
      this.#handle = value;
      if (this.destroyed) {
        this.#release();
        return;
      }
      this.#ask<Head>('http.send', args, streamed ? undefined : body, (reply) => this.#respond(reply));
      const resume = (): void => {
        const waiting = this.#waiting;
        this.#waiting = undefined;
        waiting?.();
      };
      if (streamed && body.length > 0) this.#upload(body, resume);
      else resume();
    });
  }

  /** Streams bytes of the body, or without any ends it. */
  #upload(bytes: Buffer | undefined, done: () => void): void {
    const next = bytes && bytes.length > pieceSize ? () => this.#upload(bytes.subarray(pieceSize), done) : done;
    this.#ask('http.write', { end: bytes === undefined }, bytes?.subarray(0, pieceSize), () => next());
  }

  #uploadInTurn(bytes: Buffer | undefined, done: Done): void {
    if (this.#waiting === undefined) this.#upload(bytes, done);
    else this.#waiting = () => this.#upload(bytes, done);
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    if (this.#gathered === undefined) {
      this.#uploadInTurn(chunk, done);
      return;
    }
    if (this.#gathered.length === 0) this.flushHeaders();
    this.#gathered.push(chunk);
    this.#size += chunk.length;
    if (this.#size > pieceSize) this.#start(true, done);
    else done();
  }

  override _final(done: Done): void {
    if (this.#gathered === undefined) this.#uploadInTurn(undefined, done);
    else this.#start(false, done);
  }

  override end(...args: unknown[]): this {
    const [chunk, encoding] = args as [string | Uint8Array, BufferEncoding];
    if (!this.headersSent && (typeof chunk === 'string' || chunk instanceof Uint8Array)) {
      this.#length = Buffer.byteLength(chunk, typeof encoding === 'string' ? encoding : undefined);
    }
    // Node lets any empty value stand for no body.
    Reflect.apply(super.end, this, chunk ? args : args.slice(1));
    this.headersSent = true;
    return this;
  }

  flushHeaders(): void {
    this.headersSent = true;
    setImmediate(() => this.#start(true));
  }

  #respond({ value: head, body }: Reply<Head>): void {
    const res = new IncomingMessage(this.socket);
    this.res = res;
    res.req = this;
    res.statusCode = head.status;
    res.statusMessage = head.statusText;
    res.rawHeaders = head.headers === '' ? [] : head.headers.split('\n');
    res.headers = joinHeaders(res.rawHeaders);
    if (head.status === 101) {
      this.#upgrade(res);
      return;
    }
    let reading = false;
    const take = (piece: Uint8Array, last: boolean): void => {
      reading = last;
      if (last) {
        this.#handle = 0;
        res.complete = true;
        this.socket.setTimeout(0);
      }
      if (piece.length > 0 || !last) res.push(bufferOf(piece));
      if (last) res.push(null);
    };
    res._read = () => {
      if (reading) return;
      reading = true;
      this.#ask<boolean>('http.read', {}, undefined, (reply) => take(reply.body, reply.value));
    };
    res.once('end', () => this.destroy());
    res.once('close', () => this.destroy());
    const heard = this.emit('response', res);
    if (!this.destroyed) take(body, head.handle === undefined);
    if (!heard) res.resume();
  }

  #upgrade(res: IncomingMessage): void {
    const isWebSocket = String(this.getHeader('upgrade')).toLowerCase() === 'websocket';
    if (isWebSocket) {
      const hash = (require('node:crypto') as typeof import('node:crypto')).createHash('sha1');
      const proof = hash.update(`${this.getHeader('sec-websocket-key')}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
      res.rawHeaders.push('Sec-WebSocket-Accept', proof.digest('base64'));
      res.headers = joinHeaders(res.rawHeaders);
    }
    const socket = Socket.over((fail) => {
      const connection = new (isWebSocket ? FramedUpgrade : Upgrade)(fail);
      connection.adopt(this.#handle);
      return connection;
    });
    this.#handle = 0;
    this.socket.setTimeout(0);
    this.socket = res.socket = socket;
    res.complete = true;
    res.push(null);
    if (!this.emit('upgrade', res, socket, Buffer.alloc(0))) socket.destroy();
    this.destroy();
  }

  #release(): void {
    if (this.#handle !== 0) notify('close', { handle: this.#handle });
    this.#handle = 0;
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#release();
    const { res } = this;
    // After a whole response, Node's socket goes back to its pool, and packages take its closing for a fault.
    if (!res?.complete) this.socket.destroy();
    if (res === null) {
      done(error ?? (this.aborted && !this.headersSent ? null : reset('socket hang up')));
      return;
    }
    done(error);
    if (res.complete) res.resume();
    else nextTick(() => res.destroy(reset('aborted')));
  }

  abort(): void {
    if (!this.aborted) nextTick(() => this.emit('abort'));
    this.aborted = true;
    this.destroy();
  }

  setTimeout(milliseconds: number, listener?: () => void): this {
    this.socket.setTimeout(milliseconds);
    return listener ? this.once('timeout', listener) : this;
  }

  /** The host's connections always have both. */
  setNoDelay(): void {}
  setSocketKeepAlive(): void {}
}

export function request(globalAgent: Agent, args: unknown[]): ClientRequest {
  const [options, listener] = requestArguments(args);
  return new ClientRequest({ _defaultAgent: globalAgent, ...options }, listener);
}

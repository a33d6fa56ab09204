// @globals WebSocket
import { opcodes, Upgrade } from '../node/net/upgrade';
import { type HostError, notify, request, type Timeout, timers } from '../runtime';
import { defineHandler } from './events/handler';
import { type Bytes, bytesOf, defineInterfaces, isBinary, joinBytes, needArguments } from './idl/conventions';

type Protocols = string | Iterable<string>;
/** The second argument as Node also takes it. */
type Init = { protocols?: Protocols; headers?: HeadersInit };

const states = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 };
const noStatus = 1005;
const abnormal = 1006;
/** How many milliseconds the server has to answer a close. */
const closeTimeout = 30_000;

const encode = (text: string): Bytes => new TextEncoder().encode(text);
const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function addressOf(given: string): string {
  // A secret that is a whole URL is a placeholder here, which only the host can read.
  if (/^secret[a-z2-7]{26}/.test(given)) return given;
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url === undefined || !/^(ws|http)s?:$/.test(url.protocol) || url.href.includes('#')) {
    throw new DOMException(`Expected a ws: or wss: URL without a fragment, got ${given}`, 'SyntaxError');
  }
  return url.href.replace(/^http/, 'ws');
}

export class WebSocket extends EventTarget {
  binaryType: 'blob' | 'arraybuffer' = 'blob';
  readonly #url: string;
  readonly #connection = new Upgrade((error) => this.#fail(error));
  #state = states.CONNECTING;
  #protocol = '';
  #buffered = 0;
  /** Settles when all that was sent has been written, which keeps the messages in order. */
  #sent: Promise<unknown> = Promise.resolve();
  #closeTimer: Timeout | undefined;

  constructor(...args: [url: unknown, init?: Protocols | Init]) {
    super();
    needArguments(args, 'url');
    const [url, second = []] = args;
    const init: Init = typeof second === 'string' || Symbol.iterator in second ? { protocols: second } : second;
    const protocols = typeof init.protocols === 'string' ? [init.protocols] : [...(init.protocols ?? [])];
    if (new Set(protocols).size < protocols.length || protocols.some((name) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name))) {
      throw new DOMException('Invalid Sec-WebSocket-Protocol value', 'SyntaxError');
    }
    this.#url = addressOf(`${url}`);
    const headers = new Headers(init.headers);
    headers.set('connection', 'Upgrade');
    headers.set('upgrade', 'websocket');
    headers.set('sec-websocket-version', '13');
    if (!headers.has('user-agent')) headers.set('user-agent', 'node');
    if (protocols.length > 0) headers.set('sec-websocket-protocol', protocols.join(', '));
    this.#open([...headers].flat(), protocols).catch((error: HostError) => this.#fail(error));
  }

  async #open(headers: string[], protocols: string[]): Promise<void> {
    const handle = (await request<number>('http.open', { upload: false })).value;
    if (this.#state !== states.CONNECTING) return notify('close', { handle });
    this.#connection.adopt(handle);
    const args = { url: this.#url, method: 'GET', headers, redirect: 'manual', raw: true, handle };
    const { value: head } = await request<{ status: number; headers: string }>('http.send', args);
    if (this.#state !== states.CONNECTING) return;
    if (head.status !== 101)
      throw new Error(`The server answered the WebSocket's handshake with status ${head.status}`);
    const protocol = /^(?:.*\n.*\n)*?sec-websocket-protocol\n(.*)/i.exec(head.headers)?.[1] ?? '';
    if (protocol === '' ? protocols.length > 0 : !protocols.includes(protocol)) {
      throw new Error("The server chose none of the WebSocket's protocols");
    }
    this.#protocol = protocol;
    this.#state = states.OPEN;
    this.dispatchEvent(new Event('open'));
    this.#listen();
  }

  #listen(): void {
    this.#connection.receive((data, ended, opcode) => {
      try {
        if (ended) this.#end(abnormal);
        else if (opcode === opcodes.close) this.#answerClose(data);
        else {
          if (opcode === opcodes.ping) this.#write(opcodes.pong, data);
          else if (opcode !== opcodes.pong && this.#state === states.OPEN) this.#deliver(data as Bytes, opcode);
          this.#listen();
        }
      } catch (error) {
        this.#fail(error as Error);
      }
    });
  }

  #deliver(bytes: Bytes, opcode?: number): void {
    let data: unknown;
    if (opcode === opcodes.text) data = decoder.decode(bytes);
    else data = this.binaryType === 'arraybuffer' ? new Uint8Array(bytes).buffer : new Blob([bytes]);
    const origin = URL.canParse(this.#url) ? new URL(this.#url).origin : '';
    this.dispatchEvent(new MessageEvent('message', { data, origin }));
  }

  #answerClose(data: Uint8Array): void {
    const reason = decoder.decode(data.subarray(2));
    if (this.#state === states.OPEN) this.#write(opcodes.close, data.subarray(0, 2));
    this.#state = states.CLOSING;
    void this.#sent.then(() => this.#end(data.length < 2 ? noStatus : (data[0] << 8) | data[1], reason));
  }

  #write(opcode: number, data: Uint8Array | Blob, counted = 0): void {
    this.#buffered += counted;
    this.#connection.claim();
    this.#sent = this.#sent
      .then(async () => {
        const bytes = data instanceof Uint8Array ? data : new Uint8Array(await data.arrayBuffer());
        if (this.#state === states.CLOSED) return;
        await new Promise<void>((done) => this.#connection.send(opcode, bytes, done));
        this.#buffered -= counted;
      })
      .catch((error: Error) => this.#fail(error));
  }

  #fail(error: Error): void {
    if (this.#state === states.CLOSED) return;
    this.#end(abnormal, '', Object.assign(new Event('error'), { error, message: error.message }));
  }

  #end(code: number, reason = '', failure?: Event): void {
    if (this.#state === states.CLOSED) return;
    this.#state = states.CLOSED;
    timers.clearTimeout(this.#closeTimer);
    this.#connection.close();
    if (failure) this.dispatchEvent(failure);
    this.dispatchEvent(Object.assign(new Event('close'), { code, reason, wasClean: code !== abnormal }));
  }

  send(data: unknown): void {
    if (this.#state === states.CONNECTING) throw new DOMException('Sent before connected.', 'InvalidStateError');
    if (this.#state !== states.OPEN) return;
    if (data instanceof Blob) {
      this.#write(opcodes.binary, data, data.size);
      return;
    }
    const bytes = isBinary(data) ? bytesOf('data', data).slice() : encode(`${data}`);
    this.#write(isBinary(data) ? opcodes.binary : opcodes.text, bytes, bytes.length);
  }

  close(code?: number, reason = ''): void {
    if (code !== undefined && code !== 1000 && !(code >= 3000 && code <= 4999)) {
      throw new DOMException('invalid code', 'InvalidAccessError');
    }
    const words = encode(`${reason}`);
    if (words.length > 123) throw new DOMException('Reason must be less than 123 bytes', 'SyntaxError');
    if (this.#state === states.CONNECTING) {
      queueMicrotask(() => this.#fail(new Error('Connection was closed before it was established.')));
    } else if (this.#state === states.OPEN) {
      const status = code ?? (words.length > 0 ? 1000 : undefined);
      this.#write(opcodes.close, joinBytes(status ? [Uint8Array.of(status >> 8, status), words] : []));
      this.#closeTimer = timers.setTimeout(() => this.#end(abnormal), closeTimeout);
    }
    this.#state = Math.max(this.#state, states.CLOSING);
  }

  get url(): string {
    return this.#url;
  }
  get readyState(): number {
    return this.#state;
  }
  get protocol(): string {
    return this.#protocol;
  }
  get extensions(): string {
    return '';
  }
  get bufferedAmount(): number {
    return this.#buffered;
  }
}

Object.assign(WebSocket, states);
Object.assign(WebSocket.prototype, states);
for (const type of ['open', 'message', 'error', 'close']) defineHandler(WebSocket.prototype, type);
defineInterfaces({ WebSocket });

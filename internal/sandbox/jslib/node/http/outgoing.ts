import { Writable } from 'node:stream';
import { checkType, coded } from '../misuse';
import { checkHeaderValue, checkToken } from './validate';

export type HeaderValue = string | number | readonly string[];

/** The headers of a request, and the stream that its body is written to. */
export class OutgoingMessage extends Writable {
  headersSent = false;
  /** By the name in lower case. */
  readonly #headers = new Map<string, [name: string, value: HeaderValue]>();

  constructor() {
    // It stays open after its body, until the response is over.
    super({ autoDestroy: false });
  }

  #checkUnsent(action: string): void {
    if (!this.headersSent) return;
    throw coded(Error, 'ERR_HTTP_HEADERS_SENT', `Cannot ${action} headers after they are sent to the client`);
  }

  setHeader(name: string, value: HeaderValue): this {
    this.#checkUnsent('set');
    checkToken(name);
    checkHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  setHeaders(headers: Iterable<[string, HeaderValue]>): this {
    for (const [name, value] of headers) this.setHeader(name, value);
    return this;
  }

  appendHeader(name: string, value: HeaderValue): this {
    this.#checkUnsent('append');
    checkHeaderValue(name, value);
    const earlier = this.#headers.get(name.toLowerCase());
    return earlier ? this.setHeader(earlier[0], [earlier[1], value].flat() as string[]) : this.setHeader(name, value);
  }

  removeHeader(name: string): void {
    this.#checkUnsent('remove');
    this.#headers.delete(name.toLowerCase());
  }

  getHeader(name: string): HeaderValue | undefined {
    checkType(name, 'name', 'string');
    return this.#headers.get(name.toLowerCase())?.[1];
  }

  hasHeader(name: string): boolean {
    return this.getHeader(name) !== undefined;
  }

  getHeaderNames(): string[] {
    return [...this.#headers.keys()];
  }

  getRawHeaderNames(): string[] {
    return [...this.#headers.values()].map(([name]) => name);
  }

  getHeaders(): Record<string, HeaderValue> {
    const headers = Object.create(null);
    for (const [key, [, value]] of this.#headers) headers[key] = value;
    return headers;
  }

  get finished(): boolean {
    return this.writableEnded;
  }

  /** Names and values in turn, with a pair for each line. */
  protected rawHeaders(): string[] {
    const raw: string[] = [];
    for (const [key, [name, value]] of this.#headers) {
      const lines = Array.isArray(value) ? value : [value];
      for (const line of key === 'cookie' ? [lines.join('; ')] : lines) raw.push(name, String(line));
    }
    return raw;
  }
}

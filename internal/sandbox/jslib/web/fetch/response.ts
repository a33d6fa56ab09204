import { inspect } from '../idl/conventions';
import { Body, contentIn } from './body';
import { Content, contentOf } from './content';
import { checkedHeaders, copyHeaders, type Headers, listOf, trustedHeaders } from './headers';
import { parseURL } from './request';

/** A response without its body, as the host sends it. */
export interface Head {
  status: number;
  statusText: string;
  url: string;
  redirected?: boolean;
  /** Names and values on alternate lines, until somebody asks for them. */
  headers: string | Headers;
  /** Missing for a response that was fetched. */
  type?: string;
  /** Leads to the rest of the body. */
  handle?: number;
}

export const hasNoBody = (status: number): boolean => status === 204 || status === 205 || status === 304;

/** Marks a call of the constructor that passes a head and a body as they are. */
const ready = Symbol('ready');

export function responseOf(head: Head, content: Content | undefined): Response {
  return new Response(ready, head, content);
}

function headOf(init: ResponseInit | null | undefined, content: Content | undefined): Head {
  const status = init?.status === undefined ? 200 : Math.trunc(Number(init.status));
  const statusText = `${init?.statusText ?? ''}`;
  if (!(status >= 200 && status <= 599)) {
    throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
  }
  if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError('Invalid statusText');
  if (content !== undefined && hasNoBody(status)) {
    throw new TypeError(`Response constructor: Invalid response status code ${status}`);
  }
  const headers = checkedHeaders(init?.headers === undefined ? [] : listOf(init.headers), content?.type);
  return { status, statusText, url: '', headers, type: 'default' };
}

export class Response extends Body {
  readonly #head: Head;

  constructor(body?: unknown, init?: ResponseInit | Head | null, given?: Content) {
    const content = body === ready ? given : body == null ? undefined : contentOf(body);
    super(content);
    this.#head = body === ready ? (init as Head) : headOf(init as ResponseInit, content);
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const text = JSON.stringify(value);
    if (text === undefined) throw new TypeError('Value is not JSON serializable');
    const content = new Content(text, 'application/json');
    return responseOf(headOf(init, content), content);
  }

  static error(): Response {
    return responseOf({ status: 0, statusText: '', url: '', headers: '', type: 'error' }, undefined);
  }

  static redirect(url: unknown, status = 302): Response {
    const headers = `location\n${parseURL(`${url}`).href}`;
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return responseOf({ status, statusText: '', url: '', headers, type: 'default' }, undefined);
  }

  get type(): string {
    return this.#head.type ?? 'basic';
  }
  get url(): string {
    return this.#head.url;
  }
  get redirected(): boolean {
    return this.#head.redirected ?? false;
  }
  get status(): number {
    return this.#head.status;
  }
  get statusText(): string {
    return this.#head.statusText;
  }
  get ok(): boolean {
    return this.#head.status >= 200 && this.#head.status <= 299;
  }

  get headers(): Headers {
    const head = this.#head;
    if (typeof head.headers === 'string') head.headers = trustedHeaders(head.headers.split('\n'), true);
    return head.headers;
  }

  clone(): Response {
    const content = contentIn(this);
    if (content?.unusable) throw new TypeError('Response.clone: Body has already been consumed.');
    const { headers } = this.#head;
    const head = { ...this.#head, headers: typeof headers === 'string' ? headers : copyHeaders(headers) };
    return responseOf(head, content?.clone());
  }

  [inspect](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    const { status, statusText, headers, bodyUsed, ok, redirected, type, url } = this;
    return `Response ${show({ status, statusText, headers, bodyUsed, ok, redirected, type, url }, options)}`;
  }
}

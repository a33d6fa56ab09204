import { inspect } from '../idl/conventions';
import { Body, contentIn } from './body';
import { type Content, contentOf, isStreamed } from './content';
import { checkedHeaders, type HeaderList, type Headers, isToken, listOf } from './headers';

export type Init = RequestInit & { duplex?: string };

/** What it takes to send a request. The URL and the headers have not been checked yet. */
export interface Outgoing {
  url: string;
  method: string | undefined;
  headers: HeaderList | undefined;
  /** The `Content-Type`, unless the headers have one. */
  type: string | undefined;
  redirect: string | undefined;
  integrity: string | undefined;
  content: Content | undefined;
  signal: AbortSignal | undefined;
}

function methodOf(given: unknown): string {
  const method = `${given}`;
  const upper = method.toUpperCase();
  if (['GET', 'POST', 'PUT', 'DELETE', 'HEAD', 'OPTIONS'].includes(upper)) return upper;
  if (!isToken(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
  if (['CONNECT', 'TRACE', 'TRACK'].includes(upper)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
  return method;
}

function checkRedirect(redirect: string | undefined): string | undefined {
  if (redirect === undefined || ['follow', 'manual', 'error'].includes(redirect)) return redirect;
  throw new TypeError(
    `Request constructor: ${redirect} is not an accepted type. Expected one of follow, manual, error.`,
  );
}

let signalIn: (request: Request) => AbortSignal | undefined;

/** Lays `init` over `input`, as both `fetch` and the constructor of `Request` do. */
export function outgoingOf(input: unknown, init: Init): Outgoing {
  const base = input instanceof Request ? input : undefined;
  const { method, headers = base?.headers, body, signal = base && signalIn(base) } = init;
  const outgoing: Outgoing = {
    url: base?.url ?? `${input}`,
    method: method === undefined ? base?.method : methodOf(method),
    headers: headers === undefined ? undefined : listOf(headers),
    type: undefined,
    redirect: checkRedirect(init.redirect ?? base?.redirect),
    integrity: init.integrity ?? base?.integrity,
    content: undefined,
    signal: signal ?? undefined,
  };
  if (signal != null && typeof signal.addEventListener !== 'function') {
    throw new TypeError('RequestInit: Expected signal to be an instance of AbortSignal.');
  }
  const inherited = base && contentIn(base);
  if (body == null && inherited === undefined) return outgoing;
  if (outgoing.method === undefined || outgoing.method === 'GET' || outgoing.method === 'HEAD') {
    throw new TypeError('Request with GET/HEAD method cannot have body.');
  }
  if (body != null) {
    if (init.duplex === undefined && isStreamed(body)) {
      throw new TypeError('RequestInit: duplex option is required when sending a body.');
    }
    outgoing.content = contentOf(body);
    outgoing.type = outgoing.content.type;
  } else if (inherited?.unusable) {
    throw new TypeError('Cannot construct a Request with a Request object that has already been used.');
  } else {
    outgoing.content = inherited?.move();
  }
  return outgoing;
}

export function parseURL(text: string): URL {
  try {
    return new URL(text);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${text}`, { cause });
  }
}

/** Options that mean nothing outside a browser. They are kept only to be read back. */
const inertDefaults = {
  cache: 'default',
  credentials: 'same-origin',
  keepalive: false,
  mode: 'cors',
  referrer: 'about:client',
  referrerPolicy: '',
};
type Inert = Record<string, unknown>;

export class Request extends Body {
  readonly #outgoing: Outgoing;
  readonly #headers: Headers;
  readonly #inert: Inert = {};
  #idleSignal: AbortSignal | undefined;

  static {
    signalIn = (request) => request.#outgoing.signal;
    for (const [name, usual] of Object.entries(inertDefaults)) {
      Object.defineProperty(Request.prototype, name, {
        get(this: Request) {
          return this.#inert[name] ?? usual;
        },
        configurable: true,
      });
    }
  }

  /** `clone` passes what it has made ready as the third argument. */
  constructor(input: unknown, init?: Init | null, ready?: Outgoing) {
    const outgoing = ready ?? outgoingOf(input, init ?? {});
    super(outgoing.content);
    const url = parseURL(outgoing.url);
    if (url.username || url.password) {
      throw new TypeError(`Request cannot be constructed from a URL that includes credentials: ${outgoing.url}`);
    }
    outgoing.url = url.href;
    this.#outgoing = outgoing;
    this.#headers = checkedHeaders(outgoing.headers ?? [], outgoing.type);
    for (const name in inertDefaults) {
      this.#inert[name] =
        (init as Inert | undefined)?.[name] ?? (input instanceof Request ? input.#inert[name] : undefined);
    }
  }

  get url(): string {
    return this.#outgoing.url;
  }
  get method(): string {
    return this.#outgoing.method ?? 'GET';
  }
  get headers(): Headers {
    return this.#headers;
  }
  get redirect(): string {
    return this.#outgoing.redirect ?? 'follow';
  }
  get integrity(): string {
    return this.#outgoing.integrity ?? '';
  }
  get destination(): string {
    return '';
  }
  get duplex(): string {
    return 'half';
  }

  get signal(): AbortSignal {
    this.#idleSignal ??= this.#outgoing.signal ?? new AbortController().signal;
    return this.#idleSignal;
  }

  clone(): Request {
    const { content } = this.#outgoing;
    if (content?.unusable) throw new TypeError('unusable');
    const ready = { ...this.#outgoing, headers: listOf(this.#headers), type: undefined, content: content?.clone() };
    return new Request(this, undefined, ready);
  }

  [inspect](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    const { method, url, headers, redirect } = this;
    return `Request ${show({ method, url, headers, redirect }, options)}`;
  }
}

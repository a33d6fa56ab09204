// @engine embedded
// @globals URL URLSearchParams

import { invalidURL } from '../node/misuse';
import { native } from '../runtime';
import { defineInterfaces, inspect, needArguments, wellFormed } from './idl/conventions';
import { attach, URLSearchParams } from './url/params';

export { URLSearchParams };

/** In the order in which Go returns them. */
const names = ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'];
const hrefAt = names.indexOf('href');
const searchAt = names.indexOf('search');

const parse = native<(input: string, base?: string) => string[] | null>('url.parse');
const change = native<(href: string, part: string, value: string) => string[]>('url.set');

type Arguments = [input: unknown, base?: unknown];

function tryParse(args: Arguments): string[] | null {
  needArguments(args, 'url');
  return parse(wellFormed(args[0]), args[1] === undefined ? undefined : wellFormed(args[1]));
}

function mustParse(args: Arguments): string[] {
  const parts = tryParse(args);
  if (parts) return parts;
  throw invalidURL(args[0], args[1]);
}

const withOrigin = new Set(['http:', 'https:', 'ws:', 'wss:', 'ftp:']);

export class URL {
  declare href: string;
  declare protocol: string;
  declare username: string;
  declare password: string;
  declare host: string;
  declare hostname: string;
  declare port: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;
  #parts: string[];
  #params: URLSearchParams | undefined;
  /** The query is written when it is next read, so that adding many parameters takes linear time. */
  #paramsChanged = false;

  static {
    for (const [at, name] of names.entries()) {
      Object.defineProperty(URL.prototype, name, {
        get(this: URL) {
          return this.#current()[at];
        },
        set(this: URL, value: unknown) {
          this.#parts = at === hrefAt ? mustParse([value]) : change(this.#current()[hrefAt], name, wellFormed(value));
          if (at === hrefAt || at === searchAt) this.#attach();
        },
        configurable: true,
      });
    }
  }

  constructor(...args: Arguments) {
    this.#parts = mustParse(args);
  }

  static canParse(...args: Arguments): boolean {
    return !!tryParse(args);
  }

  static parse(...args: Arguments): URL | null {
    return tryParse(args) ? new URL(...args) : null;
  }

  #current(): string[] {
    if (this.#paramsChanged) {
      this.#paramsChanged = false;
      this.#parts = change(this.#parts[hrefAt], 'search', `${this.#params}`);
    }
    return this.#parts;
  }

  #attach(): void {
    this.#paramsChanged = false;
    if (this.#params === undefined) return;
    attach(this.#params, this.#parts[searchAt], () => {
      this.#paramsChanged = true;
    });
  }

  get origin(): string {
    if (withOrigin.has(this.protocol)) return `${this.protocol}//${this.host}`;
    const inner = this.protocol === 'blob:' ? URL.parse(this.pathname) : null;
    return inner?.protocol === 'http:' || inner?.protocol === 'https:' ? inner.origin : 'null';
  }

  get searchParams(): URLSearchParams {
    if (this.#params === undefined) {
      this.#params = new URLSearchParams();
      this.#attach();
    }
    return this.#params;
  }

  toString(): string {
    return this.#current()[hrefAt];
  }

  toJSON(): string {
    return this.#current()[hrefAt];
  }

  [inspect](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    const { href, origin, protocol, username, password, host, hostname, port, pathname, search, searchParams } = this;
    const shown = { href, origin, protocol, username, password, host, hostname, port, pathname, search, searchParams };
    return `URL ${show({ ...shown, hash: this.hash }, options)}`;
  }
}

defineInterfaces({ URL });

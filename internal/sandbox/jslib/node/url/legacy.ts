// `url.parse` and its kin, which predate the URL standard and accept relative addresses.
import { native, require } from '../../runtime';
import { checkType, coded, invalidType } from '../misuse';

const querystring = () => require('node:querystring') as typeof import('node:querystring');
const hostToASCII = native<(host: string) => string>('domain.toASCII');

const hasHosts = (protocol: string | null | undefined): boolean =>
  /^(https?|ftp|gopher|file|wss?):$/.test(protocol ?? '');

const percent = (character: string): string =>
  `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;

/** Splits `text` before the first match of `mark`. */
function cut(text: string, mark: RegExp): [before: string, rest: string] {
  const at = text.search(mark);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at)];
}

export class Url {
  protocol: string | null = null;
  slashes: boolean | null = null;
  auth: string | null = null;
  host: string | null = null;
  port: string | null = null;
  hostname: string | null = null;
  hash: string | null = null;
  search: string | null = null;
  query: string | object | null = null;
  pathname: string | null = null;
  path: string | null = null;
  href: string | null = null;

  parse(address: string, parseQuery = false, slashesDenoteHost = false): this {
    checkType(address, 'url', 'string');
    const [start, end] = cut(address.trim(), /[?#]/);
    let rest = start.replaceAll('\\', '/') + end;
    this.protocol = /^[a-z0-9.+-]+:/i.exec(rest)?.[0].toLowerCase() ?? null;
    rest = rest.slice(this.protocol?.length);
    if (this.protocol !== 'javascript:') {
      const slashes = rest.startsWith('//') && (slashesDenoteHost || this.protocol || /^\/\/[^@/]+@[^@/]/.test(rest));
      if (slashes) this.slashes = true;
      if (slashes || (this.protocol && !hasHosts(this.protocol)))
        rest = this.#parseHost(rest.slice(slashes ? 2 : 0), address);
      rest = rest.replace(/[\t\n\r "'<>\\^`{|}]/g, percent);
    }
    const [located, hash] = cut(rest, /#/);
    const [pathname, search] = cut(located, /\?/);
    this.hash = hash || null;
    this.search = search || null;
    this.query = parseQuery ? querystring().parse(search.slice(1)) : search ? search.slice(1) : null;
    this.pathname = pathname || (hasHosts(this.protocol) && this.hostname ? '/' : null);
    this.path = (this.pathname ?? '') + search || null;
    this.href = this.format();
    return this;
  }

  /** Takes the user, host and port from the start of `text`, and returns what follows them. */
  #parseHost(text: string, input: string): string {
    const [given, path] = cut(text, /[/?#]/);
    const authority = given.replace(/[\t\n\r]/g, '');
    const at = authority.lastIndexOf('@');
    if (at >= 0) this.auth = decodeURIComponent(authority.slice(0, at));
    const [host, stray] = cut(authority.slice(at + 1), /[ "%';<>\\^`{|}]/);
    const port = /:\d*$/.exec(host)?.[0] ?? '';
    const name = host.slice(0, host.length - port.length).toLowerCase();
    const bracketed = name.startsWith('[') && name.endsWith(']');
    const [plain, misplaced] = bracketed ? [name, ''] : cut(name, /:/);
    const ascii = /^\p{ASCII}*$/u.test(plain) ? plain : hostToASCII(plain);
    if (!bracketed && plain !== '' && !/^[^\0#%/:<>?@[\\\]^| ]+$/.test(ascii)) {
      throw Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input });
    }
    this.port = port.slice(1) || null;
    this.host = ascii + (this.port ? port : '');
    this.hostname = bracketed ? ascii.slice(1, -1) : ascii;
    const rest = (misplaced && `/${misplaced}`) + stray + path;
    return bracketed && rest[0] !== '/' ? `/${rest}` : rest;
  }

  format(): string {
    const { hostname, query } = this;
    const protocol = this.protocol ? this.protocol.replace(/:?$/, ':') : '';
    const name = hostname?.includes(':') && hostname[0] !== '[' ? `[${hostname}]` : hostname;
    let host = this.host || (name ? name + (this.port ? `:${this.port}` : '') : '');
    if (host && this.auth) host = `${encodeURIComponent(this.auth).replaceAll('%3A', ':')}@${host}`;
    let pathname = (this.pathname || '').replace(/[#?]/g, percent);
    if (this.slashes || (host && hasHosts(protocol))) {
      if (pathname && pathname[0] !== '/') pathname = `/${pathname}`;
      host = `//${host}`;
    } else if (protocol === 'file:') {
      host = '//';
    }
    const marked = (mark: string, text: string | null): string => (text && text[0] !== mark ? mark + text : text || '');
    const search = this.search || (query && typeof query === 'object' ? querystring().stringify(query as never) : '');
    return protocol + host + pathname + marked('?', search).replaceAll('#', '%23') + marked('#', this.hash);
  }

  resolve(relative: string): string {
    return this.resolveObject(relative).format();
  }

  resolveObject(relative: string | Url): Url {
    const target = parse(relative, false, true);
    if (target.protocol !== null && target.protocol !== this.protocol) return target;
    const elsewhere = target.host !== null;
    const { slashes, auth, host } = elsewhere ? target : this;
    const result = Object.assign(new Url(), { protocol: this.protocol, slashes, auth, host });
    if (target.host === this.host) result.auth ??= this.auth;
    result.hash = target.hash;
    result.search = elsewhere || target.pathname ? target.search : (target.search ?? this.search);
    const base = elsewhere ? '' : (this.pathname ?? '');
    const path = target.pathname ?? '';
    const folder = path[0] === '/' ? '' : base.slice(0, base.lastIndexOf('/') + 1);
    result.pathname = path === '' ? base : withoutDots(folder + path);
    return parse(result.format(), false, true);
  }
}

function withoutDots(path: string): string {
  const rooted = path[0] === '/';
  const kept: string[] = [];
  for (const segment of path
    .slice(Number(rooted))
    .replace(/(^|\/)\.\.?$/, '$&/')
    .split('/')) {
    if (segment === '.') continue;
    if (segment === '..' && kept.length > 0 && kept.at(-1) !== '..') kept.pop();
    else if (segment !== '..' || !rooted) kept.push(segment);
  }
  return (rooted ? '/' : '') + kept.join('/');
}

export function parse(address: string | Url, parseQuery?: boolean, slashesDenoteHost?: boolean): Url {
  return address instanceof Url ? address : new Url().parse(address, parseQuery, slashesDenoteHost);
}

export function formatLegacy(address: unknown): string {
  if (typeof address === 'string') return parse(address).format();
  if (typeof address === 'object' && address !== null) return Url.prototype.format.call(address);
  throw invalidType('urlObject', 'one of type object or string', address);
}

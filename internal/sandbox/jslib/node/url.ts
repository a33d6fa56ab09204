// @module node:url
import { lazy, native, require, settings } from '../runtime';
import { checkType, coded, invalidType } from './misuse';
import { formatLegacy, parse, Url } from './url/legacy';

const toASCII = native<(domain: string) => string>('domain.toASCII');
const toUnicode = native<(domain: string) => string>('domain.toUnicode');

interface PathOptions {
  windows?: boolean;
}

const isWindows = (options?: PathOptions): boolean => options?.windows ?? settings.machine.platform === 'win32';

function domainToASCII(domain: string): string {
  return URL.parse(`ws://${domain}`)?.hostname ?? '';
}

const domainToUnicode = (domain: string): string => toUnicode(domainToASCII(domain));

function fileURLToPath(given: string | URL, options?: PathOptions): string {
  const url = typeof given === 'string' ? new URL(given) : given;
  if (!url?.href || !url.protocol) throw invalidType('path', 'of type string or an instance of URL', given);
  if (url.protocol !== 'file:') throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  const { hostname, pathname } = url;
  const windows = isWindows(options);
  const badPath = (rule: string): Error => coded(TypeError, 'ERR_INVALID_FILE_URL_PATH', `File URL path must ${rule}`);
  if (!windows && hostname !== '') {
    const message = `File URL host must be "localhost" or empty on ${settings.machine.platform}`;
    throw coded(TypeError, 'ERR_INVALID_FILE_URL_HOST', message);
  }
  if ((windows ? /%2f|%5c/i : /%2f/i).test(pathname)) {
    throw badPath(`not include encoded ${windows ? '\\ or ' : ''}/ characters`);
  }
  const path = decodeURIComponent(pathname);
  if (!windows) return path;
  if (hostname === '' && !/^\/[a-z]:/i.test(path)) throw badPath('be absolute');
  return (hostname === '' ? path.slice(1) : `//${toUnicode(hostname)}${path}`).replaceAll('/', '\\');
}

function pathToFileURL(given: string, options?: PathOptions): URL {
  checkType(given, 'path', 'string');
  const windows = isWindows(options);
  const paths = (require('node:path') as typeof import('node:path'))[windows ? 'win32' : 'posix'];
  const forward = (path: string): string => (windows ? path.replaceAll('\\', '/') : path);
  let path = forward(paths.resolve(given));
  if (forward(given).endsWith('/') && !path.endsWith('/')) path += '/';
  const [, host = '', rest] = /^(?:\/\/([^/]+))?\/?(.*)/s.exec(path) as string[];
  const escaped = rest.replace(/[\0- "#%?[\\\]^|~]/g, (mark) => (mark === '~' ? '%7E' : encodeURIComponent(mark)));
  return new URL(`file://${toASCII(host)}/${escaped}`);
}

function urlToHttpOptions(url: URL): object {
  checkType(url, 'url', 'object');
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  return Object.assign(
    Object.create(null),
    url,
    { protocol, hostname: hostname?.replace(/^\[(.*)\]$/, '$1'), hash, search, pathname },
    { path: `${pathname || ''}${search || ''}`, href },
    port !== '' && { port: Number(port) },
    (username || password) && { auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}` },
  );
}

function format(address: unknown, options?: import('node:url').URLFormatOptions): string {
  if (!(address instanceof URL)) return formatLegacy(address);
  const { auth = true, fragment = true, search = true, unicode = false } = options ?? {};
  const copy = new URL(address.href);
  Object.assign(copy, !auth && { username: '', password: '' }, !fragment && { hash: '' }, !search && { search: '' });
  return unicode ? copy.href.replace(copy.hostname, toUnicode(copy.hostname)) : copy.href;
}

const url = {
  Url,
  parse,
  format,
  resolve: (from: string, to: string): string => parse(from, false, true).resolve(to),
  resolveObject: (from: string, to: string): Url => parse(from, false, true).resolveObject(to),
  domainToASCII,
  domainToUnicode,
  fileURLToPath,
  pathToFileURL,
  urlToHttpOptions,
};
for (const name of ['URL', 'URLSearchParams'] as const) lazy(url, name, () => globalThis[name], true);

export default url;

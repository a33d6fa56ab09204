// Node's path functions for one kind of system. They use the engine's own searching and splitting, which is many
// times quicker here than a loop over characters.
import { link, settings } from '../../runtime';

/** A path's beginning: its drive or share, whether it is absolute, and how many characters say so. */
type Root = [device: string, absolute: boolean, length: number];

interface Parts {
  root: string;
  dir: string;
  base: string;
  ext: string;
  name: string;
}

const misuse = () => link<typeof import('../misuse')>('node/misuse');

function check(value: unknown, name = 'path'): void {
  if (typeof value !== 'string') misuse().checkType(value, name, 'string');
}

/** Resolves `.` and `..` and drops empty segments, in a path that has forward slashes and no root. */
function tidy(path: string, absolute: boolean): string {
  const clean = path[0] !== '.' && path[0] !== '/' && !path.includes('/.') && !path.includes('//');
  if (clean) return path.endsWith('/') ? path.slice(0, -1) : path;
  const kept: string[] = [];
  for (const segment of path.split('/')) {
    if (segment === '' || segment === '.') continue;
    if (segment !== '..') kept.push(segment);
    else if (kept.length > 0 && kept[kept.length - 1] !== '..') kept.pop();
    else if (!absolute) kept.push('..');
  }
  return kept.join('/');
}

function posixRoot(path: string): Root {
  return path[0] === '/' ? ['', true, 1] : ['', false, 0];
}

function windowsRoot(path: string): Root {
  const [all, drive = '', host, share, slash] = /^(?:([a-z]:)|\/\/([^/]+)\/+([^/]+))?(\/)?/i.exec(path) as string[];
  return host ? [`//${host}/${share}`, true, all.length] : [drive, slash !== undefined, all.length];
}

function extensionOf(base: string): string {
  const dot = base.lastIndexOf('.');
  return dot <= 0 || base === '..' ? '' : base.slice(dot);
}

export function flavour(windows: boolean) {
  const sep = windows ? '\\' : '/';
  const rootOf = windows ? windowsRoot : posixRoot;
  const forward = (path: string): string => (windows ? path.replaceAll('\\', '/') : path);
  const native = (path: string): string => (windows ? path.replaceAll('/', '\\') : path);
  const folded = (path: string): string => (windows ? path.toLowerCase() : path);
  const foreign = !windows && settings.machine.platform === 'win32';
  const cwd = foreign ? settings.dir.replaceAll('\\', '/').replace(/^[^/]*/, '') : settings.dir;

  /** Where the root ends, and where the last segment starts and ends. */
  function locate(given: string): [rootEnd: number, start: number, end: number] {
    check(given);
    const path = forward(given);
    const rootEnd = rootOf(path)[2];
    let end = path.length;
    while (end > rootEnd && path[end - 1] === '/') end--;
    return [rootEnd, Math.max(rootEnd, path.lastIndexOf('/', end - 1) + 1), end];
  }

  function normalize(given: string): string {
    check(given);
    const path = forward(given);
    const [device, absolute, length] = rootOf(path);
    let tail = tidy(path.slice(length), absolute) || (absolute ? '' : '.');
    if (tail !== '' && path.endsWith('/')) tail += '/';
    // What was relative must not come out looking like a drive.
    if (windows && length === 0 && /^[a-z]:|:(\/|$)/i.test(tail)) tail = `./${tail}`;
    return native(`${device}${absolute ? '/' : ''}${tail}`);
  }

  function join(...paths: string[]): string {
    let joined = '';
    for (const path of paths) {
      check(path);
      if (path !== '') joined = joined === '' ? path : `${joined}/${path}`;
    }
    // Only the first part can name a share.
    if (windows && !/^[\\/]{2}[^\\/]/.test(paths.find(Boolean) ?? '')) joined = joined.replace(/^[\\/]+/, '/');
    return normalize(joined);
  }

  function resolve(...paths: string[]): string {
    let device = '';
    let tail = '';
    let absolute = false;
    for (let i = paths.length - 1; i >= -1 && !(absolute && (device !== '' || !windows)); i--) {
      if (i >= 0 && typeof paths[i] !== 'string') check(paths[i], `paths[${i}]`);
      const path = forward(i < 0 ? cwd : paths[i]);
      const [drive, rooted, length] = rootOf(path);
      if (drive !== '' && device !== '' && folded(drive) !== folded(device)) continue;
      device ||= drive;
      if (absolute) continue;
      tail = tail === '' ? path.slice(length) : `${path.slice(length)}/${tail}`;
      absolute = rooted;
    }
    return native(`${device}/${tidy(tail, true)}`);
  }

  function relative(from: string, to: string): string {
    check(from, 'from');
    check(to, 'to');
    const [source, target] = [from, to].map((path) => resolve(path).split(sep).filter(Boolean));
    let shared = 0;
    while (shared < source.length && folded(source[shared]) === folded(target[shared] ?? '')) shared++;
    const [sourceDevice, targetDevice] = windows ? [from, to].map((path) => rootOf(forward(resolve(path)))[0]) : [];
    if (windows && folded(sourceDevice) !== folded(targetDevice) && shared === 0) return resolve(to);
    return [...source.slice(shared).fill('..'), ...target.slice(shared)].join(sep);
  }

  function parse(path: string): Parts {
    const [rootEnd, start, end] = locate(path);
    const base = path.slice(start, end);
    const ext = extensionOf(base);
    const dir = path.slice(0, Math.max(rootEnd, start - 1));
    return { root: path.slice(0, rootEnd), dir, base, ext, name: base.slice(0, base.length - ext.length) };
  }

  function dirname(path: string): string {
    const [rootEnd, start] = locate(path);
    if (!windows && start === 2 && rootEnd === 1) return '//';
    return path.slice(0, Math.max(rootEnd, start - 1)) || '.';
  }

  function basename(path: string, suffix?: string): string {
    if (suffix !== undefined) check(suffix, 'suffix');
    check(path);
    // Here a share is a name like any other, and no part of the root.
    const named = windows ? path.replace(/^[\\/]+/, '/') : path;
    const [, start, end] = locate(named);
    const base = named.slice(start, end);
    if (suffix === path) return '';
    return suffix && base !== suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base;
  }

  function format(parts: Partial<Parts>): string {
    if (typeof parts !== 'object' || parts === null) misuse().checkType(parts, 'pathObject', 'object');
    const { root, name, ext } = parts;
    const dir = parts.dir || root;
    const base = parts.base || `${name || ''}${ext && ext[0] !== '.' ? '.' : ''}${ext || ''}`;
    if (!dir) return base;
    return dir === root ? `${dir}${base}` : `${dir}${sep}${base}`;
  }

  function isAbsolute(path: string): boolean {
    check(path);
    return rootOf(forward(path))[1];
  }

  function toNamespacedPath(path: string): string {
    if (!windows || typeof path !== 'string' || path === '') return path;
    return resolve(path).replace(/^\\\\(?![?.])|^(?=[a-z]:\\)/i, (share) => (share ? '\\\\?\\UNC\\' : '\\\\?\\'));
  }

  return {
    sep,
    delimiter: windows ? ';' : ':',
    resolve,
    normalize,
    isAbsolute,
    join,
    relative,
    toNamespacedPath,
    dirname,
    basename,
    extname: (path: string): string => extensionOf(basename(path)),
    format,
    parse,
    matchesGlob: function unavailable(): never {
      return misuse().notSupported('path.matchesGlob')();
    },
  };
}

import path from 'node:path';
import posix from 'node:path/posix';
import win32 from 'node:path/win32';

const outcome = (action) => {
  try {
    return action() ?? null;
  } catch ({ name, code, message }) {
    return `${name} ${code}: ${message}`;
  }
};

const common =
  '|.|..|/|//|///a|a|a/|/a|/a/b/|a//b|./a|../a/..|/../a|a/./b/../c|.rc|a.b.c|a.|a/..|d.d/f|...|/a/.b.c/|//a/b'.split(
    '|',
  );
const windows =
  String.raw`C:|C:\|C:a|c:\a\..\b.txt|C:/a/b\|\\host\share|\\host\share\|\\host\share\a\b.c|\a|a\b|\\?\C:\a`.split('|');
const each = (paths, action) => Object.fromEntries(paths.map((one) => [one, action(one)]));
const single = (kind) => (one) =>
  ['normalize', 'dirname', 'basename', 'extname', 'isAbsolute', 'parse'].map((name) => kind[name](one));
const paired = (kind, paths, base) => (one) =>
  each(paths, (other) => [
    kind.join(one, other),
    kind.resolve(base, one, other),
    kind.relative(kind.resolve(base, one), kind.resolve(base, other)),
  ]);
const drives = String.raw`|..|a\b|\a|C:\|c:\A\b|C:x|D:\y|\\host\share\a`.split('|');

export const posixParts = () => each(common, single(posix));
export const windowsParts = () => each([...common, ...windows], single(win32));
export const posixPairs = () => each(common, paired(posix, common, '/x/y'));
export const windowsPairs = () => each(drives, paired(win32, drives, 'C:\\x\\y'));
export const namespaced = () => ['C:\\a', '\\\\h\\s\\a', '\\\\?\\C:\\a'].map(win32.toNamespacedPath);
export const suffixes = () =>
  [
    ['a.js', '.js'],
    ['.js', '.js'],
    ['d/.js', '.js'],
    ['a.js/', 's'],
    ['a', 'b'],
  ].map((args) => path.basename(...args));
export const formats = () =>
  [{}, { root: '/', name: 'a', ext: 'b' }, { dir: 'd', base: 'f', name: 'x' }, { dir: '/', root: '/', ext: '.e' }].map(
    path.format,
  );
export const fromHere = () => [
  path.resolve() === process.cwd(),
  path.relative('a/b', 'c'),
  path.posix === posix,
  win32.win32 === win32,
];
export const misuse = () =>
  [
    () => path.join('a', 1),
    () => path.resolve(undefined),
    () => path.relative('a', {}),
    () => path.format(null),
    () => path.extname([]),
  ].map(outcome);

import fs from 'node:fs';
import fsp from 'node:fs/promises';
import path from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

function tree() {
  fs.mkdirSync('w/sub/deep', { recursive: true });
  fs.mkdirSync('w/empty');
  for (const name of ['a.txt', 'B.md', '.hidden', 'sub/c.txt', 'sub/deep/é.txt']) fs.writeFileSync(`w/${name}`, name);
}

const here = (text) => text?.replaceAll(process.cwd(), '.');
const shown = (e) => [e.name, e.code, e.errno, e.syscall, here(e.path), here(e.dest), here(e.message)];

async function outcome(action, show = shown) {
  try {
    return (await action()) ?? null;
  } catch (error) {
    return show(error);
  }
}

export async function errorsInEveryFlavour() {
  tree();
  fs.symlinkSync('loop', 'w/loop');
  const results = [];
  for (const [name, ...args] of [
    ['readFile', 'w/none'],
    ['readFile', 'w/a.txt/x'],
    ['readFile', 'w/loop'],
    ['writeFile', 'w/none/x', ''],
    ['writeFile', 'w/sub', ''],
    ['writeFile', 'w/a.txt', '', { flag: 'wx' }],
    ['stat', 'w/none'],
    ['lstat', 'w/none'],
    ['access', 'w/none'],
    ['readdir', 'w/none'],
    ['readdir', 'w/a.txt'],
    ['mkdir', 'w/sub'],
    ['mkdir', 'w/x/y'],
    ['mkdir', 'w/a.txt', { recursive: true }],
    ['mkdir', 'w/a.txt/x', { recursive: true }],
    ['rmdir', 'w/sub'],
    ['rmdir', 'w/a.txt'],
    ['unlink', 'w/none'],
    ['rm', 'w/none'],
    ['rm', 'w/sub'],
    ['rm', 'w/none', { force: true }],
    ['rename', 'w/none', 'w/x'],
    ['rename', 'w/a.txt', 'w/sub'],
    ['rename', 'w/empty', 'w/sub'],
    ['copyFile', 'w/none', 'w/x'],
    ['copyFile', 'w/a.txt', 'w/B.md', fs.constants.COPYFILE_EXCL],
    ['readlink', 'w/a.txt'],
    ['symlink', 'B.md', 'w/a.txt'],
    ['link', 'w/a.txt', 'w/B.md'],
    ['chmod', 'w/none', 0o600],
    ['truncate', 'w/none'],
    ['utimes', 'w/none', 1, 1],
    ['open', 'w/none'],
    ['readFile', {}],
    ['readFile', 'a\0b'],
    ['readFile', 'w/a.txt', 'klingon'],
    ['open', 'w/a.txt', 'q'],
    ['mkdir', 'w/m', 'rwx'],
  ]) {
    const flavours = [fs[`${name}Sync`], promisify(fs[name]), fsp[name]];
    for (const flavour of flavours) results.push(`${name} ${JSON.stringify(await outcome(() => flavour(...args)))}`);
  }
  return results;
}

export async function otherErrors() {
  tree();
  const code = (error) => error.code;
  return Promise.all(
    [
      () => fs.readFileSync('w/sub'),
      () => fs.readFileSync(''),
      () => fs.writeFileSync('w/x', 5),
      () => fs.readFile('w/a.txt'),
      () => fs.closeSync(9999),
      () => fs.realpathSync('w/none'),
      () => fs.opendirSync('w/none'),
      () => fs.mkdtempSync('w/none/x'),
      () => fsp.readFile('w/a.txt', { signal: AbortSignal.abort() }),
      () => fsp.cp('w/sub', 'w/x'),
      () => fsp.cp('w/sub', 'w/sub/in', { recursive: true }),
      () => fsp.cp('w/sub', 'w/a.txt', { recursive: true }),
      () => fsp.cp('w/a.txt', 'w/B.md', { force: false, errorOnExist: true }),
    ].map((action) => outcome(action, code)),
  );
}

export async function contents() {
  tree();
  fs.writeFileSync('w/x', 'c3a9', 'hex');
  fs.appendFileSync(Buffer.from('w/x'), new Uint16Array([0x4241]));
  await fsp.appendFile(pathToFileURL('w/x'), '\ud800!');
  await fsp.writeFile('w/y', Readable.from(['one ', Buffer.from('two')]));
  await fsp.writeFile('w/z', ['\ufeffa', 'b'], { mode: 0o600 });
  fs.truncateSync('w/a.txt', 2);
  fs.writeFileSync('/dev/null', 'gone');
  return [
    fs.readFileSync('w/x'),
    fs.readFileSync('w/x', 'latin1'),
    fs.readFileSync('w/y', { encoding: 'base64' }),
    fs.readFileSync('w/z', 'utf-8'),
    fs.statSync('w/z').mode,
    fs.readFileSync('w/a.txt', 'utf8'),
    fs.existsSync('w/none'),
    fs.existsSync(null),
    await promisify(fs.exists)('w'),
    await (await fs.openAsBlob('w/y')).text(),
  ];
}

export async function largeFile() {
  tree();
  const bytes = Buffer.alloc(9_000_001, 'abcdefg');
  await fsp.writeFile('w/big', bytes);
  fs.copyFileSync('w/big', 'w/copy');
  return [fs.readFileSync('w/copy').equals(bytes), (await fsp.readFile('w/big', 'utf8')).length];
}

export async function listings() {
  tree();
  fs.symlinkSync('a.txt', 'w/link');
  const entry = (d) =>
    `${here(d.parentPath)} ${d.name} ${d.isFile()} ${d.isDirectory()} ${d.isSymbolicLink()} ${d instanceof fs.Dirent}`;
  const opened = [];
  const dir = await fsp.opendir('w');
  for await (const d of dir) opened.push(entry(d));
  return [
    fs.readdirSync('w'),
    fs.readdirSync('w/sub', 'buffer'),
    fs.readdirSync('w', { recursive: true }).sort(),
    fs.readdirSync('w', { recursive: true, withFileTypes: true }).map(entry).sort(),
    opened.sort(),
    await outcome(
      () => dir.read(),
      (error) => error.code,
    ),
  ];
}

export async function globs() {
  tree();
  return [
    ...['w/*', 'w/**/*.txt', 'w/{a,B}.*', 'w/.*', 'w/sub/c.txt', 'w/none/*', './w/*.md'].map((pattern) =>
      fs.globSync(pattern).sort(),
    ),
    fs.globSync(['*.txt', '*/*.txt'], { cwd: 'w' }).sort(),
    fs.globSync('**/*.txt', { cwd: 'w', exclude: ['sub/deep/**'] }).sort(),
    (await Array.fromAsync(fsp.glob('w/sub/*', { withFileTypes: true }))).map((d) => [d.name, d.isFile()]).sort(),
  ];
}

export async function statsAndLinks() {
  tree();
  fs.symlinkSync('../a.txt', 'w/sub/up');
  fs.symlinkSync(path.resolve('w/sub'), 'w/door');
  fs.linkSync('w/a.txt', 'w/twin');
  fs.writeFileSync('w/door/up', 'through');
  fs.utimesSync('w/a.txt', new Date(1_000_500), 2000);
  fs.chmodSync('w/a.txt', '640');
  const stats = fs.statSync('w/door/up');
  return [
    Object.keys(stats),
    stats.size,
    stats.mode,
    stats.nlink,
    stats.atime,
    stats.mtimeMs,
    stats instanceof fs.Stats,
    `${fs.statSync('w/a.txt', { bigint: true }).mtimeNs}`,
    fs.lstatSync('w/door').isSymbolicLink(),
    fs.readlinkSync('w/sub/up'),
    here(fs.realpathSync.native('w/door/up')),
    fs.readFileSync('w/twin', 'utf8'),
    fs.statSync('w/none', { throwIfNoEntry: false }) ?? 'quiet',
    /^w\/t-\w{6}$/.test(await fsp.mkdtemp('w/t-')),
  ];
}

export async function copyMoveRemove() {
  tree();
  await fsp.cp('w', 'v/copy', { recursive: true, filter: async (from) => !from.endsWith('.md') });
  fs.cpSync('w/B.md', 'v/copy/a.txt', { force: false });
  fs.renameSync('v/copy/sub', 'v/copy/empty');
  fs.rmSync('w', { recursive: true });
  const made = here(path.resolve(fs.mkdirSync('v/p/q', { recursive: true })));
  return [
    fs.readdirSync('v', { recursive: true }).sort(),
    fs.readFileSync('v/copy/a.txt', 'utf8'),
    fs.existsSync('w'),
    made,
  ];
}

export async function descriptors() {
  tree();
  const fd = fs.openSync('w/x', 'w+');
  const buffer = Buffer.alloc(8, '.');
  const counts = [
    fs.writeSync(fd, 'hello world'),
    fs.writeSync(fd, Buffer.from('_J_'), 1, 1, 0),
    fs.writevSync(fd, [Buffer.from('!'), Buffer.from('?')]),
    fs.readSync(fd, buffer, 1, 5, 0),
    fs.readSync(fd, buffer, { offset: 6, position: 12 }),
    fs.readSync(fd, buffer),
    (await promisify(fs.read)(fd, Buffer.alloc(4), 0, 4, 11)).bytesRead,
    fs.fstatSync(fd).size,
  ];
  fs.closeSync(fd);
  const handle = await fsp.open('w/x', 'r+');
  const first = await handle.read(Buffer.alloc(6), 0, 6);
  const rest = await handle.readFile('utf8');
  await handle.truncate(5);
  await handle.write('\nnext', 5);
  await handle.chmod(0o600);
  const lines = await Array.fromAsync(handle.readLines({ start: 0 }));
  await handle.close();
  return [counts, buffer.toString(), first, rest, lines, await outcome(() => handle.stat())];
}

export async function streams() {
  tree();
  const events = [];
  const out = fs.createWriteStream('w/x');
  for (const name of ['open', 'ready', 'finish', 'close']) out.on(name, () => events.push(name));
  await pipeline(Readable.from(['0123', '456', '789']), out);
  await pipeline(Readable.from(['ab']), fs.createWriteStream('w/x', { flags: 'r+', start: 1 }));
  const part = fs.createReadStream('w/x', { start: 1, end: 7, highWaterMark: 3, encoding: 'utf8' });
  return [
    events,
    out.bytesWritten,
    await part.toArray(),
    part.bytesRead,
    part instanceof fs.ReadStream,
    part.path,
    await outcome(() => fs.createReadStream('w/none').toArray()),
  ];
}

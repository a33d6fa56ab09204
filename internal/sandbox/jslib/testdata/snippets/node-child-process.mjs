import { exec, execFile, execFileSync, execSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { promisify } from 'node:util';

const shown = ({ name, message, code, status, signal, killed, cmd, syscall, path, spawnargs, stdout, stderr }) => ({
  name,
  message,
  code,
  status,
  signal,
  killed,
  cmd,
  syscall,
  path,
  spawnargs,
  stdout: stdout?.slice(0, 20),
  stderr,
});

async function outcome(action) {
  try {
    return await action();
  } catch (error) {
    return shown(error);
  }
}

export function shellStrings() {
  fs.mkdirSync('w/sub', { recursive: true });
  return [
    'echo one | tr a-z A-Z && echo "two  $(echo three)"',
    'false || echo $?',
    'A=1 printenv A; export B=2; printenv B',
    'echo x > w/a.txt; echo y >> w/a.txt; cat < w/a.txt',
    'echo w/*.txt w/*.none',
    'cd w && cat *.txt',
    'cat w/none 2>/dev/null; echo after',
    'cat <<END\nhere $((1 + 2))\nEND',
    'for i in 1 2; do echo $i; done',
    '[ -d w/sub ] && [ ! -f w/none ] && echo tested',
    'echo "echo sourced" > w/lib; . ./w/lib',
    'sh -c "echo err >&2" 2>&1',
    'sleep 0 & wait; echo waited',
  ].map((line) => execSync(line, { encoding: 'utf8' }));
}

export async function synchronous() {
  fs.mkdirSync('w');
  const text = { encoding: 'utf8', stdio: 'pipe' };
  const { pid, ...result } = spawnSync('sh', ['-c', 'cat; echo err >&2; exit 3'], { ...text, input: 'in' });
  return Promise.all(
    [
      () => [pid > 0, result],
      () => execFileSync('echo', ['a; b', '$HOME', '*']),
      () => execFileSync('printenv', ['X'], { ...text, env: { X: 5 } }),
      () => execFileSync('sh', ['-c', 'pwd'], { ...text, cwd: 'w' }).endsWith('/w\n'),
      () => execSync('echo out; echo err >&2; exit 4', text),
      () => execFileSync('sleep', ['30'], { ...text, timeout: 50 }),
      () => spawnSync('sh', ['-c', 'while :; do echo y; done'], { maxBuffer: 100 }).error.code,
      () => shown(spawnSync('echo', { cwd: 'w/none' }).error),
      () => spawnSync('sh', ['-c', 'kill -9 $$']).signal,
      () => execSync('echo hidden', { stdio: 'ignore' }),
      () => spawnSync(5),
    ].map(outcome),
  );
}

export async function buffered() {
  const [run, runFile] = [promisify(exec), promisify(execFile)];
  return Promise.all(
    [
      () => run('echo out; echo err >&2'),
      () => run('echo bytes', { encoding: 'buffer' }),
      () => run('echo err >&2; exit 7'),
      () => runFile('false'),
      () => runFile('sleep', ['30'], { timeout: 50 }),
      () => run('sleep 3; echo late', { timeout: 50, killSignal: 'SIGKILL' }),
      () =>
        runFile('sh', ['-c', 'while :; do echo y; done'], { maxBuffer: 10 }).catch((e) => [
          e.code,
          e.message,
          e.stdout,
        ]),
      () => runFile('sleep', ['30'], { signal: AbortSignal.timeout(20) }),
      () => runFile('echo', ['x'], { cwd: 'none' }),
      () => new Promise((resolve) => execFile('cat', (...args) => resolve(args)).stdin.end('fed')),
    ].map(outcome),
  );
}

export async function streamed() {
  const child = spawn('cat');
  const events = [];
  for (const name of ['spawn', 'exit', 'close']) child.on(name, (...args) => events.push([name, ...args]));
  child.stdin.write('ping\n');
  const [answer] = await once(child.stdout, 'data');
  const killed = child.kill('SIGINT');
  await once(child, 'close');
  return [`${answer}`, killed, child.kill(), child.killed, child.signalCode, child.spawnargs, events];
}

export async function pipedAndRedirected() {
  fs.mkdirSync('w');
  const [first, second] = [spawn('echo a b', { shell: true }), spawn('tr', ['a', 'z'])];
  first.stdout.pipe(second.stdin);
  const text = (await second.stdout.toArray()).join('');
  const third = spawn('echo', ['to a file'], { stdio: ['ignore', fs.openSync('w/out', 'w'), 'ignore'] });
  const unread = spawn('echo', ['nobody listens']);
  return [
    text,
    third.stdout,
    await Promise.all([once(third, 'close'), once(unread, 'close')]),
    fs.readFileSync('w/out', 'utf8'),
  ];
}

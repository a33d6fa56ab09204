// @module node:child_process
import { log } from '../runtime';
import { ChildProcess, terminate } from './child-process/child';
import { launchOf, type Options } from './child-process/job';
import { runSync, type SyncResult, usualMaxBuffer } from './child-process/sync';
import { checkType, coded, notSupported } from './misuse';

export { surroundings } from './child-process/job';
export { outputsOf, type Ran } from './child-process/sync';

type Callback = (error: Error | null, stdout: string | Buffer, stderr: string | Buffer) => void;

function spawn(file: unknown, args?: unknown, options?: unknown): ChildProcess {
  return new ChildProcess().spawn(launchOf(file, args, options));
}

function execFile(file: unknown, ...rest: unknown[]): ChildProcess {
  const callback = rest.find((arg) => typeof arg === 'function') as Callback | undefined;
  const [args, given] = rest.filter((arg) => arg !== callback);
  const launch = launchOf(file, args, given);
  const { encoding = 'utf8', maxBuffer = usualMaxBuffer, killSignal, timeout } = launch.options;
  const child = new ChildProcess().spawn({ ...launch, options: { ...launch.options, stdio: 'pipe', timeout: 0 } });
  const cmd = launch.job.script ?? launch.args.join(' ');
  const isText = Buffer.isEncoding(encoding as string);
  let failure: Error | undefined;
  const stop = (): void => {
    terminate(child, killSignal);
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  const timer = timeout ? setTimeout(stop, timeout) : undefined;

  const collected = (['stdout', 'stderr'] as const).map((name) => {
    const pieces: (string | Buffer)[] = [];
    let room = maxBuffer;
    if (isText) child[name]?.setEncoding(encoding as BufferEncoding);
    child[name]?.on('data', (piece: string | Buffer) => {
      const size = Buffer.byteLength(piece, isText ? (encoding as BufferEncoding) : undefined);
      pieces.push(size > room ? piece.slice(0, Math.max(room, 0)) : piece);
      room -= size;
      if (room >= 0) return;
      failure ??= coded(RangeError, 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER', `${name} maxBuffer length exceeded`);
      stop();
    });
    return () => (isText || typeof pieces[0] === 'string' ? pieces.join('') : Buffer.concat(pieces as Buffer[]));
  });

  child.on('error', (error: Error) => {
    failure ??= error;
    stop();
  });
  child.on('close', (code: number | null, signal: string | null) => {
    clearTimeout(timer);
    const [stdout, stderr] = collected.map((output) => output());
    if (code !== 0) {
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), { code, killed: child.killed, signal });
    }
    callback?.(failure ? Object.assign(failure, { cmd }) : null, stdout, stderr);
  });
  return child;
}

function inShell(command: unknown, options: unknown): Options {
  checkType(command, 'command', 'string');
  return { ...(typeof options === 'object' && options), shell: true };
}

function exec(command: unknown, options?: unknown, callback?: unknown): ChildProcess {
  return execFile(command, inShell(command, options), typeof options === 'function' ? options : callback);
}

for (const original of [exec, execFile]) {
  const promised = (command: unknown, ...args: unknown[]): Promise<unknown> => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const done: Callback = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: Reflect.apply(original, undefined, [command, ...args, done]) });
  };
  Object.defineProperty(original, Symbol.for('nodejs.util.promisify.custom'), { value: promised });
}

function spawnSync(file: unknown, args?: unknown, options?: unknown): SyncResult {
  return runSync(launchOf(file, args, options));
}

function execFileSync(file: unknown, args?: unknown, options?: unknown): SyncResult['stdout'] {
  const launch = launchOf(file, args, options);
  const { error, ...result } = runSync(launch);
  const stderr = `${result.stderr ?? ''}`;
  if (stderr && launch.options.stdio === undefined) log('error', stderr.trimEnd());
  if (!error && result.status === 0) return result.stdout;
  const message = `Command failed: ${launch.job.script ?? launch.args.join(' ')}${stderr && `\n${stderr}`}`;
  throw Object.assign(error ?? new Error(message), result);
}

function execSync(command: unknown, options?: unknown): SyncResult['stdout'] {
  return execFileSync(command, inShell(command, options));
}

const fork = notSupported('child_process.fork');

export default { ChildProcess, exec, execFile, execFileSync, execSync, fork, spawn, spawnSync };

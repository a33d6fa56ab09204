import type { ChildProcess, SpawnOptions } from 'node:child_process';
import type { Readable } from 'node:stream';
import { lazy, requestSync, require } from '../../runtime';
import { BunFile, bytesOf, contentOf } from './file';

const programs = () => require('node:child_process') as typeof import('node:child_process');
const fs = () => require('node:fs') as typeof import('node:fs');

interface Options extends Pick<SpawnOptions, 'cwd' | 'env' | 'timeout' | 'killSignal' | 'signal'> {
  cmd?: string[];
  stdio?: unknown[];
  stdin?: unknown;
  stdout?: unknown;
  stderr?: unknown;
  maxBuffer?: number;
  onExit?: (subprocess: object, code: number | null, signal: string | null) => void;
}

/** Reads Bun's two ways of giving a command. `input` is set if standard input is data, and `close` frees the files that were opened. */
function prepare(first: string[] | Options, second: Options | undefined, usualStderr: string) {
  const options = Array.isArray(first) ? { ...second, cmd: first } : first;
  const [file, ...args] = options.cmd ?? [];
  const [stdin = options.stdin, stdout = options.stdout ?? 'pipe', stderr = options.stderr ?? usualStderr] =
    options.stdio ?? [];
  const input = typeof stdin === 'object' && stdin !== null && !(stdin instanceof BunFile) ? stdin : undefined;
  const opened: number[] = [];
  const stdio = [input ? 'pipe' : stdin, stdout, stderr].map((choice, fd) => {
    if (!(choice instanceof BunFile)) return choice ?? 'ignore';
    opened.push(fs().openSync(choice.name, fd === 0 ? 'r' : 'w'));
    return opened.at(-1);
  }) as SpawnOptions['stdio'];
  const close = (): void => {
    for (const fd of opened) fs().closeSync(fd);
  };
  return { file, args, options: { ...options, stdio }, input, close };
}

function webStreamOf(output: Readable): ReadableStream {
  const stream = (require('node:stream') as typeof import('node:stream')).Readable.toWeb(output) as ReadableStream;
  const readers = ['text', 'json', 'bytes', 'blob', 'arrayBuffer'] as const;
  return Object.assign(stream, Object.fromEntries(readers.map((name) => [name, () => new Response(stream)[name]()])));
}

function exitStatus({ exitCode, signalCode }: ChildProcess): number {
  return exitCode ?? 128 + (require('node:os') as typeof import('node:os')).constants.signals[signalCode ?? 'SIGKILL'];
}

export function spawn(first: string[] | Options, second?: Options): object {
  const { file, args, options, input, close } = prepare(first, second, 'inherit');
  const child = programs().spawn(file, args, options).once('close', close);
  const { stdin, stdout, stderr } = child;
  if (child.pid === undefined) {
    child.on('error', () => {});
    throw Reflect.get(child, 'spawnError');
  }
  const exited = new Promise<number>((resolve, reject) => {
    child.on('error', (error) => error.name !== 'AbortError' && reject(error));
    // What goes to a file is all there only once the outputs have ended.
    child.once(stdout || stderr ? 'exit' : 'close', () => {
      resolve(exitStatus(child));
      options.onExit?.(subprocess, child.exitCode, child.signalCode);
    });
    if (input) contentOf(input).then((bytes) => stdin?.end(bytes), reject);
  });
  const sink = stdin && {
    write(data: string | ArrayBufferView): number {
      const bytes = bytesOf(data);
      stdin.write(bytes);
      return bytes.length;
    },
    flush: (): number => 0,
    end: (): void => void stdin.end(),
  };
  const subprocess = {
    pid: child.pid,
    exited,
    stdin: input ? undefined : (sink ?? undefined),
    get exitCode(): number | null {
      return child.exitCode;
    },
    get signalCode(): string | null {
      return child.signalCode;
    },
    get killed(): boolean {
      return child.killed || child.exitCode !== null;
    },
    kill: (signal?: NodeJS.Signals | number): void => void child.kill(signal),
    ref(): void {},
    unref(): void {},
  };
  for (const [name, output] of Object.entries({ stdout, stderr })) {
    // Bun keeps a program's output for whoever reads it later, where Node drops it at the exit.
    const pieces = output?.pipe(
      new (require('node:stream') as typeof import('node:stream')).PassThrough({ highWaterMark: 16 << 20 }),
    );
    lazy(subprocess, name, () => pieces && webStreamOf(pieces), true);
  }
  return subprocess;
}

export function spawnSync(first: string[] | Options, second?: Options): object {
  const { file, args, options, input, close } = prepare(first, second, 'pipe');
  try {
    const given = { maxBuffer: Infinity, ...options, input: input && bytesOf(input as ArrayBufferView) };
    const { error, pid, status, signal, stdout, stderr } = programs().spawnSync(file, args, given);
    if (error && pid === 0) throw error;
    const { code } = (error ?? {}) as { code?: string };
    return {
      pid,
      exitCode: status,
      signalCode: signal ?? undefined,
      success: status === 0,
      stdout: stdout ?? undefined,
      stderr: stderr ?? undefined,
      exitedDueToTimeout: code === 'ETIMEDOUT',
      exitedDueToMaxBuffer: code === 'ENOBUFS',
    };
  } finally {
    close();
  }
}

/** A program that no grant names is not there, and the denial is reported. */
export function which(name: string): string | null {
  try {
    return requestSync<string>('program.which', { name }).value;
  } catch {
    return null;
  }
}

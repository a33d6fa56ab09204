// Turns the arguments of child_process's functions into what the host is asked to run.
import { require } from '../../runtime';
import { pathOf } from '../fs/arguments';
import { checkType, coded, invalidType, invalidValue } from '../misuse';

export interface Options {
  cwd?: unknown;
  env?: Record<string, unknown>;
  shell?: boolean | string;
  stdio?: unknown;
  input?: unknown;
  encoding?: BufferEncoding | 'buffer' | null;
  timeout?: number;
  maxBuffer?: number;
  killSignal?: string | number;
  signal?: AbortSignal;
  uid?: number;
  gid?: number;
}

export interface Job {
  command?: string[];
  script?: string;
  cwd: string;
  env: Record<string, string>;
  inherited: boolean;
}

/** A job, with the file and arguments that Node would show for it. */
export interface Launch {
  job: Job;
  file: string;
  args: string[];
  options: Options;
}

/** Where and with which variables a job runs. */
export function surroundings({ cwd, env }: Options): Job {
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries(env ?? process.env)) {
    if (value !== undefined) variables[name] = `${value}`;
  }
  return { cwd: cwd ? pathOf(cwd, 'options.cwd') : '.', env: variables, inherited: !env || env === process.env };
}

export function launchOf(file: unknown, givenArgs?: unknown, givenOptions?: unknown): Launch {
  checkType(file, 'file', 'string');
  if (file === '') throw invalidValue('file', file, 'cannot be empty');
  const hasArgs = givenArgs == null || Array.isArray(givenArgs);
  if (!hasArgs && typeof givenArgs !== 'object') throw invalidType('args', 'of type object', givenArgs);
  const options = ((hasArgs ? givenOptions : givenArgs) ?? {}) as Options;
  checkType(options, 'options', 'object');
  // To pass over these would run the program with rights that the tool meant it not to have.
  if (options.uid != null || options.gid != null) {
    throw coded(Error, 'ERR_NOT_SUPPORTED', "A program cannot be given another uid or gid in toolrack's sandbox");
  }
  const command = [file as string, ...(Array.isArray(givenArgs) ? givenArgs.map(String) : [])];
  for (const [i, word] of command.entries()) {
    if (word.includes('\0'))
      throw invalidValue(i === 0 ? 'file' : `args[${i - 1}]`, word, 'must be a string without null bytes');
  }
  if (!options.shell) return { job: { ...surroundings(options), command }, file: command[0], args: command, options };
  const script = command.join(' ');
  return { job: { ...surroundings(options), script }, file: '/bin/sh', args: ['/bin/sh', '-c', script], options };
}

export function signalName(signal: string | number = 'SIGTERM'): string {
  const { signals } = (require('node:os') as typeof import('node:os')).constants;
  const known = Object.entries(signals).find(
    ([name, number]) => name === `${signal}`.toUpperCase() || number === signal,
  );
  if (known === undefined) throw coded(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${signal}`);
  return known[0];
}

/** What one of a program's three streams is tied to: `pipe`, `ignore`, or a descriptor. */
export type Stdio = 'pipe' | 'ignore' | number;

export function stdioOf({ stdio }: Options): Stdio[] {
  const given: unknown[] = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio];
  if (given.slice(3).some((extra) => extra != null && extra !== 'ignore')) {
    throw coded(
      Error,
      'ERR_NOT_SUPPORTED',
      "A program has only standard input, output and error in toolrack's sandbox",
    );
  }
  return [0, 1, 2].map((fd): Stdio => {
    const choice = given[fd] ?? 'pipe';
    if (choice === 'pipe' || choice === 'overlapped') return 'pipe';
    const target = choice === 'inherit' ? fd : ((choice as { fd?: unknown }).fd ?? choice);
    if (target === 'ignore' || target === 0) return 'ignore';
    if (typeof target === 'number') return target;
    throw invalidValue('stdio', choice);
  });
}

export const isDenial = (error: unknown): boolean => (error as { code?: string }).code === 'ERR_ACCESS_DENIED';

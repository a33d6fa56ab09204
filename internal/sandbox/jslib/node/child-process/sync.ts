import { type Reply, requestSync, require } from '../../runtime';
import { bufferOf, bytesOf } from '../fs/arguments';
import { isDenial, type Launch, signalName, stdioOf } from './job';

export const usualMaxBuffer = 1024 * 1024;

/** The reply to `program.run`. Its bytes are standard output up to `split`, then standard error. */
export interface Ran {
  code: number | null;
  signal?: string;
  pid: number;
  split: number;
  limit?: 'ETIMEDOUT' | 'ENOBUFS';
}

export function outputsOf({ value, body }: Reply<Ran>): [stdout: Buffer, stderr: Buffer] {
  return [bufferOf(body).subarray(0, value.split), bufferOf(body).subarray(value.split)];
}

type Output = string | Buffer | null;

export interface SyncResult {
  error?: Error;
  status: number | null;
  signal: string | null;
  output: Output[] | null;
  pid: number;
  stdout?: Output;
  stderr?: Output;
}

export function runSync({ job, file, args, options }: Launch): SyncResult {
  const files = () => require('node:fs') as typeof import('node:fs');
  const { encoding, timeout, maxBuffer = usualMaxBuffer } = options;
  const stdio = stdioOf(options);
  const given = options.input ?? (typeof stdio[0] === 'number' ? files().readFileSync(stdio[0]) : '');
  const input = bytesOf(given, encoding === 'buffer' ? undefined : encoding, 'options.stdio[0]');
  const limits = {
    timeout,
    maxBuffer: stdio[1] === 'pipe' ? Math.min(Math.ceil(maxBuffer), 2 ** 30) : 0,
    killSignal: options.killSignal === undefined ? undefined : signalName(options.killSignal),
  };
  const failure = (error: Error, code: string): Error => {
    const syscall = `spawnSync ${file}`;
    const { errno } = (require('node:os') as typeof import('node:os')).constants;
    const details = { errno: -errno[code as 'ENOENT'], code, syscall, path: file, spawnargs: args.slice(1) };
    return Object.assign(error, details, { message: `${syscall} ${code}` });
  };
  let reply: Reply<Ran>;
  try {
    reply = requestSync('program.run', { ...job, ...limits }, input);
  } catch (thrown) {
    // As a result's `error`, a denial would mostly be passed over for a TypeError about the missing output.
    if (isDenial(thrown)) throw thrown;
    const error = thrown as NodeJS.ErrnoException;
    return {
      error: error.syscall ? failure(error, error.code as string) : error,
      status: null,
      signal: null,
      output: null,
      pid: 0,
    };
  }
  const [stdout, stderr] = outputsOf(reply).map((bytes, i): Output => {
    const choice = stdio[i + 1];
    if (typeof choice === 'number' && bytes.length > 0) files().writeSync(choice, bytes);
    if (choice !== 'pipe') return null;
    return encoding && encoding !== 'buffer' ? bytes.toString(encoding) : bytes;
  });
  const { code, signal = null, pid, limit } = reply.value;
  return {
    ...(limit && { error: failure(new Error(), limit) }),
    status: code,
    signal,
    output: [null, stdout, stderr],
    pid,
    stdout,
    stderr,
  };
}

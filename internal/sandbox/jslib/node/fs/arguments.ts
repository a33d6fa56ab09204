// Reads the arguments of fs's functions as Node does.
import { link, require } from '../../runtime';
import { constants } from './constants';

export const misuse = () => link<typeof import('../misuse')>('node/misuse');
export const paths = () => require('node:path') as typeof import('node:path');

export interface Options {
  encoding?: BufferEncoding | 'buffer' | null;
  flag?: string | number;
  mode?: string | number;
  signal?: AbortSignal;
  recursive?: boolean;
  force?: boolean;
  withFileTypes?: boolean;
  bigint?: boolean;
  throwIfNoEntry?: boolean;
}

export function pathOf(given: unknown, name = 'path'): string {
  let path = given;
  if (typeof path !== 'string') {
    if (path instanceof Uint8Array) path = bufferOf(path).toString();
    else if ((path as URL | undefined)?.href && (path as URL).protocol) {
      path = (require('node:url') as typeof import('node:url')).fileURLToPath(path as URL);
    } else throw misuse().invalidType(name, 'of type string or an instance of Buffer or URL', path);
  }
  if ((path as string).includes('\0')) {
    throw misuse().invalidValue(name, path, 'must be a string, Uint8Array, or URL without null bytes');
  }
  return path as string;
}

export function optionsOf<T extends object = Options>(given: unknown): T & Options {
  if (given == null || typeof given === 'function') return {} as T;
  if (typeof given !== 'string' && typeof given !== 'object') {
    throw misuse().invalidType('options', 'one of type string or object', given);
  }
  const options = (typeof given === 'string' ? { encoding: given } : given) as T & Options;
  const { encoding } = options;
  if (encoding && encoding !== 'utf8' && encoding !== 'buffer' && !Buffer.isEncoding(encoding)) {
    throw misuse().invalidValue('encoding', encoding, 'is invalid encoding');
  }
  return options;
}

export function checkAborted({ signal }: Options): void {
  if (signal?.aborted) throw misuse().abortError(signal);
}

export function flagsOf(flags: unknown): number {
  if (typeof flags === 'number') return flags;
  const { O_RDWR, O_WRONLY, O_CREAT, O_TRUNC, O_APPEND, O_EXCL, O_SYNC } = constants;
  if (typeof flags !== 'string' || !/^(rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags)) {
    throw misuse().invalidValue('flags', flags);
  }
  const bit = (letter: string, value: number): number => (flags.includes(letter) ? value : 0);
  const creates = bit('w', O_CREAT | O_TRUNC) | bit('a', O_CREAT | O_APPEND);
  return creates | (bit('+', O_RDWR) || (creates && O_WRONLY)) | bit('x', O_EXCL) | bit('s', O_SYNC);
}

export function modeOf(mode: unknown, otherwise?: number): number {
  if (typeof mode !== 'string') return integerOf(mode ?? otherwise, 'mode', 0, 2 ** 32 - 1);
  if (/^[0-7]+$/.test(mode)) return Number.parseInt(mode, 8);
  throw misuse().invalidValue('mode', mode, 'must be a 32-bit unsigned integer or an octal string');
}

export function integerOf(value: unknown, name: string, min = 0, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== 'number') throw misuse().invalidType(name, 'of type number', value);
  if (!Number.isInteger(value)) throw misuse().outOfRange(name, 'an integer', value);
  if (value < min || value > max) throw misuse().outOfRange(name, `>= ${min} && <= ${max}`, value);
  return value;
}

export function secondsOf(time: unknown): number {
  const seconds = time instanceof Date ? time.getTime() / 1000 : typeof time === 'string' ? Number(time) : time;
  if (Number.isFinite(seconds)) return seconds as number;
  throw misuse().invalidType('time', 'an instance of Date or an Time in seconds', time);
}

export const bufferOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

export function bytesOf(data: unknown, encoding?: Options['encoding'], name = 'data'): Buffer {
  if (typeof data === 'string') return Buffer.from(data, (encoding || 'utf8') as BufferEncoding);
  if (ArrayBuffer.isView(data)) return bufferOf(data);
  throw misuse().invalidType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', data);
}

/** Returns a file's name in the encoding that was asked for. */
export function nameIn({ encoding }: Options, name: string): string | Buffer {
  if (!encoding || encoding === 'utf8') return name;
  return encoding === 'buffer' ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}

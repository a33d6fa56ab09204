// @engine embedded
// @module node:zlib
import { checkCallback, lazy, link, native, timers } from '../runtime';
import type { Codec } from '../web/compression/codec';
import { type Bytes, checkInteger, isBinary } from '../web/idl/conventions';
import { invalidType } from './misuse';
import { codes, constants } from './zlib/constants';
import { codecOf, kinds, maxOutput, type Options, withErrno } from './zlib/options';

type Input = string | ArrayBuffer | ArrayBufferView;
type Callback = (error: Error | null, output?: Buffer) => void;

/** Returns only the size of a large output, and then writes it to `target` when it is called again. */
const once = native<(...args: [...Codec, input: Input, limit: number, target?: Bytes]) => Bytes | number>('zlib.once');
const checksum = native<(data: Input, value: number) => number>('zlib.crc32');

function inputOf(name: string, input: unknown): Input {
  if (typeof input === 'string') return input.toWellFormed();
  if (isBinary(input)) return input;
  throw invalidType(name, 'of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer', input);
}

/** Checks the arguments, and returns the work. */
function conversion(kind: string, given: unknown, options?: Options): () => Buffer {
  const input = inputOf('buffer', given);
  const codec = codecOf(kind, options);
  const asked = Math.min(options?.maxOutputLength ?? maxOutput, maxOutput);
  const limit = checkInteger('options.maxOutputLength', asked, 1);
  return () => {
    try {
      const output = once(...codec, input, limit);
      if (typeof output !== 'number') return Buffer.from(output.buffer);
      const target = Buffer.alloc(output);
      once(...codec, input, limit, target);
      return target;
    } catch (error) {
      throw withErrno(error);
    }
  };
}

function later(work: () => Buffer, callback: Callback): void {
  checkCallback(callback);
  timers.setImmediate(() => {
    let output: Buffer;
    try {
      output = work();
    } catch (error) {
      callback(error as Error);
      return;
    }
    callback(null, output);
  });
}

const zlib: Record<string, unknown> = {
  ...constants,
  constants,
  codes: { ...codes, ...Object.fromEntries(Object.entries(codes).map(([name, code]) => [code, name])) },
  crc32: (data: unknown, value = 0): number =>
    checksum(inputOf('data', data), checkInteger('value', value, 0, 2 ** 32 - 1)),
};

const classOf = (kind: string) => link<typeof import('./zlib-streams')>('node/zlib-streams').classes[kind];

for (const kind of Object.keys(kinds)) {
  const name = kind[0].toLowerCase() + kind.slice(1);
  zlib[`${name}Sync`] = (input: unknown, options?: Options) => conversion(kind, input, options)();
  zlib[name] = (input: unknown, options: Options | Callback, callback: Callback) =>
    typeof options === 'function'
      ? later(conversion(kind, input), options)
      : later(conversion(kind, input, options), callback);
  zlib[`create${kind}`] = (options?: Options) => new (classOf(kind))(options);
  lazy(zlib, kind, () => classOf(kind), true);
}

export default zlib;

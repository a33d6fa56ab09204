import type { BrotliOptions, ZlibOptions } from 'node:zlib';
import type { Codec, Format } from '../../web/compression/codec';
import { bytesOf, checkInteger } from '../../web/idl/conventions';
import { outOfRange } from '../misuse';
import { codes, constants } from './constants';

export type Options = ZlibOptions & BrotliOptions;

/** The most that one call returns. A stream has no such limit. */
export const maxOutput = 256 << 20;

export const kinds: Record<string, [format: Format, expands: boolean]> = {
  Gzip: ['gzip', false],
  Gunzip: ['gzip', true],
  Deflate: ['deflate', false],
  Inflate: ['deflate', true],
  DeflateRaw: ['deflate-raw', false],
  InflateRaw: ['deflate-raw', true],
  Unzip: ['unzip', true],
  BrotliCompress: ['brotli', false],
  BrotliDecompress: ['brotli', true],
};

/** The kind of flush that ends a stream. */
export function finishOf(format: Format): number {
  return format === 'brotli' ? constants.BROTLI_OPERATION_FINISH : constants.Z_FINISH;
}

/** Options that only tune the compressor, such as `memLevel` and `strategy`, have no counterpart in Go's. */
export function codecOf(kind: string, options: Options | undefined): Codec {
  const [format, expands] = kinds[kind];
  const { level = -1, params = {}, dictionary, finishFlush } = options ?? {};
  const quality = params[constants.BROTLI_PARAM_QUALITY] ?? constants.BROTLI_DEFAULT_QUALITY;
  const finish = finishOf(format);
  if (level < -1 || level > 9) throw outOfRange('options.level', '>= -1 and <= 9', level);
  return [
    format,
    expands,
    format === 'brotli' ? checkInteger('quality', quality, 0, 11) : checkInteger('options.level', level, -1, 9),
    dictionary && bytesOf('options.dictionary', dictionary),
    (finishFlush ?? finish) !== finish,
  ];
}

export function withErrno(error: unknown): Error {
  const failure = error as NodeJS.ErrnoException;
  if (failure.code !== undefined && failure.code in codes) failure.errno = codes[failure.code];
  return failure;
}

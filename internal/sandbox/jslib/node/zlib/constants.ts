function numbered(prefix: string, names: string, first = 0, step = 1): Record<string, number> {
  return Object.fromEntries(names.split(' ').map((name, i) => [prefix + name, first + i * step]));
}

/** What zlib's functions return, which is also the `errno` of an error. */
export const codes = numbered(
  'Z_',
  'NEED_DICT STREAM_END OK ERRNO STREAM_ERROR DATA_ERROR MEM_ERROR BUF_ERROR VERSION_ERROR',
  2,
  -1,
);

export const constants: Record<string, number> = {
  ...codes,
  ...numbered('Z_', 'NO_FLUSH PARTIAL_FLUSH SYNC_FLUSH FULL_FLUSH FINISH BLOCK'),
  ...numbered('Z_', 'DEFAULT_COMPRESSION NO_COMPRESSION BEST_SPEED', -1),
  ...numbered('Z_', 'DEFAULT_STRATEGY FILTERED HUFFMAN_ONLY RLE FIXED'),
  Z_BEST_COMPRESSION: 9,
  Z_MIN_LEVEL: -1,
  Z_MAX_LEVEL: 9,
  Z_DEFAULT_LEVEL: -1,
  Z_MIN_WINDOWBITS: 8,
  Z_MAX_WINDOWBITS: 15,
  Z_DEFAULT_WINDOWBITS: 15,
  Z_MIN_MEMLEVEL: 1,
  Z_MAX_MEMLEVEL: 9,
  Z_DEFAULT_MEMLEVEL: 8,
  Z_MIN_CHUNK: 64,
  Z_MAX_CHUNK: Number.POSITIVE_INFINITY,
  Z_DEFAULT_CHUNK: 16384,
  ...numbered('BROTLI_OPERATION_', 'PROCESS FLUSH FINISH EMIT_METADATA'),
  ...numbered('BROTLI_PARAM_', 'MODE QUALITY LGWIN LGBLOCK DISABLE_LITERAL_CONTEXT_MODELING SIZE_HINT LARGE_WINDOW'),
  ...numbered('BROTLI_MODE_', 'GENERIC TEXT FONT'),
  BROTLI_DEFAULT_MODE: 0,
  BROTLI_MIN_QUALITY: 0,
  BROTLI_MAX_QUALITY: 11,
  BROTLI_DEFAULT_QUALITY: 11,
  BROTLI_MIN_WINDOW_BITS: 10,
  BROTLI_MAX_WINDOW_BITS: 24,
  BROTLI_DEFAULT_WINDOW: 22,
};

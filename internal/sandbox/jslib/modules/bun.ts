// @module bun
// @globals Bun
import { notSupported, show } from '../node/misuse';
import { lazy, require, uptime } from '../runtime';
import { BunFile, bytesOf, write } from './bun/file';
import { Glob } from './bun/glob';
import { $ } from './bun/shell';
import { spawn, spawnSync, which } from './bun/spawn';

const urls = () => require('node:url') as typeof import('node:url');
const util = () => require('node:util') as typeof import('node:util');
const zlib = () => require('node:zlib') as typeof import('node:zlib');
const entities: Record<string, string> = { '"': '&quot;', '&': '&amp;', "'": '&#x27;', '<': '&lt;', '>': '&gt;' };

class CryptoHasher {
  readonly #hash: import('node:crypto').Hash | import('node:crypto').Hmac;

  constructor(
    readonly algorithm: string,
    key?: string | ArrayBufferView,
  ) {
    const { createHash, createHmac } = require('node:crypto') as typeof import('node:crypto');
    this.#hash = key === undefined ? createHash(algorithm) : createHmac(algorithm, bytesOf(key));
  }

  update(data: string | ArrayBuffer | ArrayBufferView, encoding?: BufferEncoding): this {
    this.#hash.update(typeof data === 'string' ? Buffer.from(data, encoding) : bytesOf(data));
    return this;
  }

  digest(encoding?: 'hex' | 'base64' | 'base64url'): string | Buffer {
    return encoding ? this.#hash.digest(encoding) : this.#hash.digest();
  }
}

export const Bun: Record<string, unknown> = {
  $,
  CryptoHasher,
  Glob,
  spawn,
  spawnSync,
  which,
  write,
  argv: [],
  file: (path: unknown, options?: { type?: string }): BunFile => new BunFile(path, options),
  sleep: (time: number | Date): Promise<void> =>
    new Promise((resolve) => setTimeout(resolve, time instanceof Date ? time.getTime() - Date.now() : time)),
  nanoseconds: (): number => Math.round(uptime() * 1e6),
  inspect: show,
  escapeHTML: (value: unknown): string => `${value}`.replace(/["&'<>]/g, (character) => entities[character]),
  stripANSI: (text: string): string => util().stripVTControlCharacters(text),
  fileURLToPath: (url: string | URL): string => urls().fileURLToPath(url),
  pathToFileURL: (path: string): URL => urls().pathToFileURL(path) as URL,
  gzipSync: (data: string | Uint8Array): Uint8Array => zlib().gzipSync(data),
  gunzipSync: (data: Uint8Array): Uint8Array => zlib().gunzipSync(data),
};
lazy(Bun, 'env', () => process.env, true);

const readers = { Text: 'text', JSON: 'json', Bytes: 'bytes', Blob: 'blob', ArrayBuffer: 'arrayBuffer' } as const;
for (const [kind, reader] of Object.entries(readers)) {
  Bun[`readableStreamTo${kind}`] = (stream: ReadableStream): Promise<unknown> => new Response(stream)[reader]();
}
for (const name of ['serve', 'listen', 'connect', 'build', 'hash', 'sleepSync', 'sql', 'Transpiler']) {
  Bun[name] = notSupported(`Bun.${name}`);
}

export default Bun;

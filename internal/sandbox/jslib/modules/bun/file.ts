import { pathOf, paths } from '../../node/fs/arguments';
import { require } from '../../runtime';

const fs = () => require('node:fs') as typeof import('node:fs');
const stream = () => require('node:stream') as typeof import('node:stream');

const utf8 = ';charset=utf-8';
const types: Record<string, string> = {
  json: `application/json${utf8}`,
  txt: `text/plain${utf8}`,
  html: `text/html${utf8}`,
  css: `text/css${utf8}`,
  js: `text/javascript${utf8}`,
  mjs: `text/javascript${utf8}`,
  ts: `text/javascript${utf8}`,
  tsx: `text/javascript${utf8}`,
  md: 'text/markdown',
  csv: 'text/csv',
  yaml: 'text/yaml',
  yml: 'text/yaml',
  toml: 'application/toml',
  xml: 'application/xml',
  pdf: 'application/pdf',
  zip: 'application/zip',
  png: 'image/png',
  jpg: 'image/jpeg',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
  svg: 'image/svg+xml',
  mp3: 'audio/mpeg',
  mp4: 'video/mp4',
};

type Data = string | ArrayBuffer | ArrayBufferView;

export function bytesOf(data: Data): Buffer {
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  return data instanceof ArrayBuffer ? Buffer.from(data) : Buffer.from(`${data}`);
}

/** A copy whose buffer holds nothing else. */
export const ownBytes = (bytes: Uint8Array): Uint8Array<ArrayBuffer> => new Uint8Array(bytes);

/** A file that is not touched until it is asked for something. */
export class BunFile {
  readonly name: string;
  readonly type: string;
  #start = 0;
  #end = Infinity;

  constructor(path: unknown, options?: { type?: string }) {
    this.name = pathOf(path);
    const ending = /\.(\w+)$/.exec(this.name)?.[1].toLowerCase() ?? '';
    this.type = options?.type ?? (Object.hasOwn(types, ending) ? types[ending] : 'application/octet-stream');
  }

  get size(): number {
    const whole = fs().statSync(this.name, { throwIfNoEntry: false })?.size ?? 0;
    return Math.max(0, Math.min(whole, this.#end) - this.#start);
  }

  get lastModified(): number {
    return Math.floor(fs().statSync(this.name, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  }

  slice(start = 0, end = Infinity, type = this.type): BunFile {
    const at = (index: number): number => this.#start + (index < 0 ? Math.max(0, this.size + index) : index);
    const part = new BunFile(this.name, { type });
    [part.#start, part.#end] = [at(start), Math.min(at(end), this.#end)];
    return part;
  }

  #reader(): import('node:stream').Readable {
    if (this.#end <= this.#start) return stream().Readable.from([]);
    return fs().createReadStream(this.name, { start: this.#start, end: this.#end - 1 });
  }

  async #read(): Promise<Buffer> {
    if (this.#start === 0 && this.#end === Infinity) return fs().promises.readFile(this.name);
    return Buffer.concat(await this.#reader().toArray());
  }

  async exists(): Promise<boolean> {
    return fs().existsSync(this.name) && !fs().statSync(this.name).isDirectory();
  }

  async text(): Promise<string> {
    return (await this.#read()).toString().replace(/^\uFEFF/, '');
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return ownBytes(await this.#read());
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  stream(): unknown {
    return stream().Readable.toWeb(this.#reader());
  }

  stat(): Promise<import('node:fs').Stats> {
    return fs().promises.stat(this.name);
  }

  delete(): Promise<void> {
    return fs().promises.unlink(this.name);
  }

  unlink(): Promise<void> {
    return this.delete();
  }

  write(data: unknown): Promise<number> {
    return write(this, data);
  }

  /** Each write goes straight to the file, so there is nothing to flush. */
  writer() {
    const fd = fs().openSync(this.name, 'w');
    return {
      write: (data: Data): number => fs().writeSync(fd, bytesOf(data)),
      flush: (): number => 0,
      end: (): void => fs().closeSync(fd),
    };
  }
}

/** The bytes of anything that Bun takes as content: text, binary data, a blob, a file, a response, or a list of those. */
export async function contentOf(data: unknown): Promise<Buffer> {
  if (data == null) throw new TypeError('Expected a string, a Blob, a Response or binary data');
  if (Array.isArray(data)) return Buffer.concat(await Promise.all(data.map(contentOf)));
  if (typeof (data as ReadableStream).getReader === 'function') return contentOf(new Response(data as ReadableStream));
  return bytesOf(
    typeof (data as Blob).arrayBuffer === 'function' ? await (data as Blob).arrayBuffer() : (data as Data),
  );
}

export async function write(
  target: unknown,
  data: unknown,
  options?: { createPath?: boolean; mode?: number },
): Promise<number> {
  const path = target instanceof BunFile ? target.name : pathOf(target);
  const bytes = await contentOf(data);
  const { writeFile, mkdir } = fs().promises;
  try {
    await writeFile(path, bytes, { mode: options?.mode });
  } catch (error) {
    if ((error as { code?: string }).code !== 'ENOENT' || options?.createPath === false) throw error;
    await mkdir(paths().dirname(path), { recursive: true });
    await writeFile(path, bytes, { mode: options?.mode });
  }
  return bytes.length;
}

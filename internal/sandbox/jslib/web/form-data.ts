// @globals FormData
import { request } from '../runtime';
import { Blob, blobOf, File } from './blob';
import { type Bytes, defineInterfaces, inspect, wellFormed } from './idl/conventions';

type Entry = [name: string, value: string | File];
type Given = [name: string, value: unknown, filename?: string];

function entryOf(method: string, args: Given): Entry {
  const [name, value, filename] = args;
  if (args.length < 2) throw new TypeError(`FormData.${method}: 2 arguments required, but only ${args.length} found.`);
  if (!(value instanceof Blob)) {
    if (filename === undefined) return [wellFormed(name), wellFormed(value)];
    throw new TypeError(`Failed to execute '${method}' on 'FormData': parameter 2 is not of type 'Blob'`);
  }
  if (value instanceof File && filename === undefined) return [wellFormed(name), value];
  const { type, lastModified } = value as File;
  return [wellFormed(name), new File([value], filename ?? 'blob', { type, lastModified })];
}

export class FormData {
  #entries: Entry[] = [];

  constructor(form?: never) {
    if (form !== undefined)
      throw new TypeError('FormData constructor: Argument 1 could not be converted to: undefined.');
  }

  append(...args: Given): void {
    this.#entries.push(entryOf('append', args));
  }

  set(...args: Given): void {
    const entry = entryOf('set', args);
    const place = this.#entries.findIndex(([name]) => name === entry[0]);
    this.delete(entry[0]);
    this.#entries.splice(place < 0 ? this.#entries.length : place, 0, entry);
  }

  delete(name: string): void {
    const key = wellFormed(name);
    this.#entries = this.#entries.filter((entry) => entry[0] !== key);
  }

  getAll(name: string): Entry[1][] {
    const key = wellFormed(name);
    return this.#entries.filter((entry) => entry[0] === key).map((entry) => entry[1]);
  }

  get(name: string): Entry[1] | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  entries(): IterableIterator<Entry> {
    return this.#walk();
  }

  /** A subclass may build its `entries` on the other methods, so those do not call it. */
  *#walk(): IterableIterator<Entry> {
    for (let i = 0; i < this.#entries.length; i++) yield [...this.#entries[i]];
  }

  *keys(): IterableIterator<string> {
    for (const entry of this.#walk()) yield entry[0];
  }

  *values(): IterableIterator<Entry[1]> {
    for (const entry of this.#walk()) yield entry[1];
  }

  forEach(visit: (value: Entry[1], name: string, form: FormData) => void, self?: unknown): void {
    for (const [name, value] of this.#walk()) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): IterableIterator<Entry> {
    return this.#walk();
  }

  [inspect](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    return `FormData ${show(Object.fromEntries(this), options)}`;
  }
}

defineInterfaces({ FormData });

const withCRLF = (text: string): string => text.replace(/\r\n?|\n/g, '\r\n');
const escapeName = (name: string): string => name.replace(/[\r\n"]/g, encodeURIComponent);
const unescapeName = (name: string): string => name.replace(/%0A|%0D|%22/g, decodeURIComponent);

/**
 * The fewest digits in base 36 that name a fraction. `toString(36)` gives these on the embedded engine and only nearly
 * these on V8, and a recorded form has to replay on either.
 */
function digitsOf(fraction: number): string {
  const whole = 2 ** 128;
  const exact = BigInt(fraction * whole);
  for (let count = 1, scale = 36n; ; count++, scale *= 36n) {
    const digits = (exact * scale + (1n << 127n)) >> 128n;
    if (Number((digits << 128n) / scale) / whole === fraction) return digits.toString(36).padStart(count, '0');
  }
}

/** The form as `multipart/form-data`. The blob's type has the boundary. */
export function encodeForm(form: Iterable<Entry>): Blob {
  const boundary = `----formdata-${digitsOf(Math.random())}${digitsOf(Math.random())}`;
  const parts: unknown[] = [];
  for (const [name, value] of form) {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name="${escapeName(withCRLF(name))}"`;
    if (typeof value === 'string') {
      parts.push(`${head}\r\n\r\n${withCRLF(value)}\r\n`);
    } else if (value instanceof Blob) {
      const type = value.type || 'application/octet-stream';
      parts.push(`${head}; filename="${escapeName(value.name)}"\r\nContent-Type: ${type}\r\n\r\n`, value, '\r\n');
    } else {
      throw new TypeError(`The form's field "${name}" is neither text nor a global Blob or File.`);
    }
  }
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

interface Part {
  name: string;
  filename?: string;
  type: string;
  size: number;
}

export async function decodeForm(bytes: Bytes, type: string): Promise<FormData> {
  const form = new FormData();
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  if (/^application\/x-www-form-urlencoded\s*(;|$)/i.test(type)) {
    for (const [name, value] of new URLSearchParams(`&${decoder.decode(bytes)}`)) form.append(name, value);
    return form;
  }
  if (!/^multipart\/form-data\s*(;|$)/i.test(type)) {
    throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
  }
  const { value: parts, body } = await request<Part[]>('form.parse', { type }, bytes).catch((cause: Error) => {
    throw new TypeError(cause.message);
  });
  let offset = 0;
  for (const { name, filename, type, size } of parts) {
    const contents = body.subarray(offset, offset + size) as Bytes;
    offset += size;
    if (filename === undefined) form.append(unescapeName(name), decoder.decode(contents));
    else form.append(unescapeName(name), blobOf(contents, type || 'text/plain'), unescapeName(filename));
  }
  return form;
}

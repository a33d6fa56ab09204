import { inspect } from '../idl/conventions';

/** Names and values in turn, as the host takes them. */
export type HeaderList = string[];

export const isToken = (text: string): boolean => /^[!#$%&'*+\-.^_`|~0-9A-Za-z]+$/.test(text);

function keyOf(method: string, name: unknown): string {
  const text = `${name}`;
  if (!isToken(text)) throw new TypeError(`Headers.${method}: "${text}" is an invalid header name.`);
  return text.toLowerCase();
}

function checkedValue(method: string, value: unknown): string {
  const text = `${value}`;
  if (/^[!-~]([ -~]*[!-~])?$/.test(text)) return text;
  const wide = text.search(/[^\0-\xff]/);
  if (wide >= 0) {
    const fault = `the character at index ${wide} has a value of ${text.charCodeAt(wide)} which is greater than 255`;
    throw new TypeError(`Cannot convert argument to a ByteString because ${fault}.`);
  }
  const trimmed = /[^\t\n\r ](.*[^\t\n\r ])?/s.exec(text)?.[0] ?? '';
  if (/[\0\r\n]/.test(trimmed)) throw new TypeError(`Headers.${method}: "${trimmed}" is an invalid header value.`);
  return trimmed;
}

/** Flattens anything that can stand for headers. Checking them is left to `Headers`, or to the host. */
export function listOf(init: unknown): HeaderList {
  if (init instanceof Headers) return ownList(init);
  if (typeof init !== 'object' || init === null) {
    throw new TypeError('Headers constructor: Argument 1 could not be converted to a sequence or a record.');
  }
  const list: HeaderList = [];
  if (!(Symbol.iterator in init)) {
    for (const name of Object.keys(init)) list.push(name, `${(init as Record<string, unknown>)[name]}`);
    return list;
  }
  for (const given of init as Iterable<Iterable<unknown>>) {
    const pair = typeof given === 'object' ? [...given] : [given];
    if (pair.length !== 2) {
      throw new TypeError(`Headers constructor: expected name/value pair to be length 2, found ${pair.length}.`);
    }
    list.push(`${pair[0]}`, `${pair[1]}`);
  }
  return list;
}

let ownList: (headers: Headers) => HeaderList;
/** Makes headers of a list that needs no checking. */
export let trustedHeaders: (list: HeaderList, immutable: boolean) => Headers;
export let copyHeaders: (headers: Headers) => Headers;

export function checkedHeaders(list: HeaderList, type: string | undefined): Headers {
  const headers = new Headers();
  for (let i = 0; i < list.length; i += 2) headers.append(list[i], list[i + 1]);
  if (type && !headers.has('content-type')) headers.set('content-type', type);
  return headers;
}

export class Headers {
  /** By name in lower case: the name as it was first spelled, then each value. */
  readonly #fields = new Map<string, string[]>();
  #sorted: [string, string][] | undefined;
  #immutable = false;

  static {
    ownList = (headers) => {
      const list: HeaderList = [];
      for (const field of headers.#fields.values()) {
        for (let i = 1; i < field.length; i++) list.push(field[0], field[i]);
      }
      return list;
    };
    trustedHeaders = (list, immutable) => {
      const headers = new Headers();
      for (let i = 1; i < list.length; i += 2) headers.#add(list[i - 1].toLowerCase(), list[i - 1], list[i]);
      headers.#immutable = immutable;
      return headers;
    };
    copyHeaders = (headers) => trustedHeaders(ownList(headers), headers.#immutable);
  }

  constructor(init?: unknown) {
    if (init === undefined) return;
    const list = listOf(init);
    for (let i = 0; i < list.length; i += 2) {
      this.#add(keyOf('append', list[i]), list[i], checkedValue('append', list[i + 1]));
    }
  }

  #add(key: string, name: string, value: string): void {
    const field = this.#fields.get(key);
    if (field === undefined) this.#fields.set(key, [name, value]);
    else field.push(value);
  }

  #change(): void {
    if (this.#immutable) throw new TypeError('immutable');
    this.#sorted = undefined;
  }

  #joined(key: string): string | null {
    const field = this.#fields.get(key);
    return field === undefined ? null : field.slice(1).join(key === 'cookie' ? '; ' : ', ');
  }

  #pairs(): [string, string][] {
    this.#sorted ??= [...this.#fields.keys()].sort().flatMap((key) => {
      const values = key === 'set-cookie' ? this.getSetCookie() : [this.#joined(key) as string];
      return values.map((value): [string, string] => [key, value]);
    });
    return this.#sorted;
  }

  append(name: string, value: string): void {
    this.#change();
    this.#add(keyOf('append', name), `${name}`, checkedValue('append', value));
  }

  set(name: string, value: string): void {
    this.#change();
    this.#fields.set(keyOf('set', name), [`${name}`, checkedValue('set', value)]);
  }

  delete(name: string): void {
    this.#change();
    this.#fields.delete(keyOf('delete', name));
  }

  get(name: string): string | null {
    return this.#joined(keyOf('get', name));
  }

  has(name: string): boolean {
    return this.#fields.has(keyOf('has', name));
  }

  getSetCookie(): string[] {
    return this.#fields.get('set-cookie')?.slice(1) ?? [];
  }

  entries(): IterableIterator<[string, string]> {
    return this.#walk();
  }

  /** A subclass may build its `entries` on the other methods, so those do not call it. */
  *#walk(): IterableIterator<[string, string]> {
    for (let i = 0; i < this.#pairs().length; i++) yield [...this.#pairs()[i]];
  }

  *keys(): IterableIterator<string> {
    for (const pair of this.#walk()) yield pair[0];
  }

  *values(): IterableIterator<string> {
    for (const pair of this.#walk()) yield pair[1];
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this.#walk()) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): IterableIterator<[string, string]> {
    return this.#walk();
  }

  [inspect](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    return `Headers ${show(Object.fromEntries(this), options)}`;
  }
}

import { coded, invalidType } from '../../node/misuse';
import { native } from '../../runtime';
import { defineInterfaces, inspect, needArguments, wellFormed } from '../idl/conventions';

type Pair = [name: string, value: string];
type Show = (value: unknown, options: object) => string;

const parseForm = native<(query: string) => Pair[]>('url.parseForm');
const escapeForm = native<(text: string) => string>('url.escapeForm');
const parse = (query: string): Pair[] => parseForm(query.startsWith('?') ? query.slice(1) : query);

function pairOf(entry: unknown): Pair {
  const pair = Object(entry) === entry && Symbol.iterator in (entry as object) ? [...(entry as unknown[])] : [];
  if (pair.length !== 2) {
    throw coded(TypeError, 'ERR_INVALID_TUPLE', 'Each query pair must be an iterable [name, value] tuple');
  }
  return [wellFormed(pair[0]), wellFormed(pair[1])];
}

/** Sets the pairs from a URL's query, and has `changed` run whenever they are changed by other means. */
export let attach: (params: URLSearchParams, query: string, changed: () => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #changed: (() => void) | undefined;

  static {
    attach = (params, query, changed) => {
      params.#pairs = parse(query);
      params.#changed = changed;
    };
  }

  constructor(init: unknown = '') {
    if (init === '' || init === null) this.#pairs = [];
    else if (Object(init) !== init) this.#pairs = parse(wellFormed(init));
    else if (Symbol.iterator in (init as object)) this.#pairs = Array.from(init as unknown[], pairOf);
    else this.#pairs = Object.entries(init as object).map(pairOf);
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(...args: Pair): void {
    needArguments(args, 'name', 'value');
    this.#pairs.push([wellFormed(args[0]), wellFormed(args[1])]);
    this.#changed?.();
  }

  delete(...args: [name: string, value?: string]): void {
    const matches = matcher(args);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#changed?.();
  }

  get(...args: [name: string]): string | null {
    return this.#pairs.find(matcher(args.slice(0, 1)))?.[1] ?? null;
  }

  getAll(...args: [name: string]): string[] {
    return this.#pairs.filter(matcher(args.slice(0, 1))).map((pair) => pair[1]);
  }

  has(...args: [name: string, value?: string]): boolean {
    return this.#pairs.some(matcher(args));
  }

  set(...args: Pair): void {
    needArguments(args, 'name', 'value');
    const [name, value] = args.map(wellFormed);
    const first = this.#pairs.find((pair) => pair[0] === name);
    if (first === undefined) {
      this.#pairs.push([name, value]);
    } else {
      first[1] = value;
      this.#pairs = this.#pairs.filter((pair) => pair === first || pair[0] !== name);
    }
    this.#changed?.();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
    this.#changed?.();
  }

  forEach(callback: (value: string, name: string, params: this) => void, self?: unknown): void {
    if (typeof callback !== 'function') throw invalidType('callback', 'of type function', callback);
    for (const [name, value] of this.#walk()) callback.call(self, value, name, this);
  }

  entries(): Generator<Pair> {
    return this.#walk();
  }

  /** A subclass may build its `entries` on the other methods, so those do not call it. */
  *#walk(): Generator<Pair> {
    for (let i = 0; i < this.#pairs.length; i++) yield [...this.#pairs[i]];
  }

  *keys(): Generator<string> {
    for (const [name] of this.#walk()) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this.#walk()) yield value;
  }

  [Symbol.iterator](): Generator<Pair> {
    return this.#walk();
  }

  toString(): string {
    return this.#pairs.map(([name, value]) => `${escapeForm(name)}=${escapeForm(value)}`).join('&');
  }

  [inspect](_depth: number, options: object, show: Show): string {
    const pairs = this.#pairs.map(([name, value]) => `${show(name, options)} => ${show(value, options)}`);
    return pairs.length === 0 ? 'URLSearchParams {}' : `URLSearchParams { ${pairs.join(', ')} }`;
  }
}

function matcher(args: unknown[]): (pair: Pair) => boolean {
  needArguments(args, 'name');
  const name = wellFormed(args[0]);
  const value = args[1] === undefined ? undefined : wellFormed(args[1]);
  return (pair) => pair[0] === name && (value === undefined || pair[1] === value);
}

defineInterfaces({ URLSearchParams });

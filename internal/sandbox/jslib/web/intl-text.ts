// @engine embedded
// @globals String.prototype.localeCompare String.prototype.toLocaleUpperCase String.prototype.toLocaleLowerCase
import { native } from '../runtime';
import { type Compare, comparer } from './intl/order';
import {
  baseName,
  callable,
  canonicalList,
  choose,
  type Finder,
  type Options,
  Reader,
  remembered,
  resolvedName,
  supportedBy,
} from './intl-locale';

const isKnown = native<(language: string) => boolean>('intl.known');

const changeCase = native<(tag: string, upper: boolean, text: string) => string>('intl.case');
const boundaries = native<(granularity: string, text: string) => Uint8Array>('intl.boundaries');

/** The tables for text are Go's, so these services load no data. */
const inGo: Finder = (tag) => (isKnown(tag.language) ? { tag, folder: '', region: '' } : undefined);

const tailorings: Record<string, string[]> = { de: ['phonebk'], zh: ['pinyin', 'stroke'] };

const collatorFor = remembered((locales, options) => {
  const chosen = choose(locales, inGo);
  const { language, keywords } = chosen.tag;
  const read = new Reader('Intl.Collator', options);
  const wanted = read.text('collation') ?? keywords.co;
  const collation = tailorings[language]?.includes(wanted) ? wanted : 'default';
  const usage = read.pick('usage', 'sort search');
  const sensitivity = read.pick('sensitivity', 'variant base accent case');
  const ignorePunctuation = read.flag('ignorePunctuation') ?? language === 'th';
  const numeric = read.flag('numeric') ?? keywords.kn === '';
  const caseFirst =
    read.choice('caseFirst', 'upper lower false') ?? keywords.kf ?? (/^(da|mt)$/.test(language) ? 'upper' : 'false');
  const locale = resolvedName(chosen, { co: collation, kn: numeric, kf: caseFirst });
  const order = [baseName(chosen.tag), collation, sensitivity, numeric, ignorePunctuation, caseFirst].join(' ');
  return {
    compare: comparer(order),
    resolved: { locale, usage, sensitivity, ignorePunctuation, collation, numeric, caseFirst },
  };
});

export const Collator = callable(
  class Collator {
    static supportedLocalesOf = supportedBy(inGo);
    readonly #resolved: Options;
    readonly #compare: Compare;

    constructor(locales?: unknown, options?: unknown) {
      const { compare, resolved } = collatorFor(locales, options);
      this.#resolved = resolved;
      this.#compare = compare;
    }

    get compare(): Compare {
      return this.#compare;
    }

    resolvedOptions(): Options {
      return { ...this.#resolved };
    }

    get [Symbol.toStringTag](): string {
      return 'Intl.Collator';
    }
  },
);

function textOf(value: unknown, method: string): string {
  if (value === undefined || value === null)
    throw new TypeError(`String.prototype.${method} called on null or undefined`);
  return `${value}`;
}

const usual = collatorFor(undefined, undefined).compare;
let last: { locales?: unknown; options: Options; compare: Compare } = { options: {}, compare: usual };

/** A sort passes equal options every time, and seeing that costs less than looking them up. */
function compareFor(locales: unknown, options: Options = {}): Compare {
  const before = last.options;
  if (
    locales !== last.locales ||
    typeof locales === 'object' ||
    options === null ||
    options.numeric !== before.numeric ||
    options.sensitivity !== before.sensitivity ||
    options.caseFirst !== before.caseFirst ||
    options.ignorePunctuation !== before.ignorePunctuation ||
    options.collation !== before.collation ||
    options.usage !== before.usage
  ) {
    last = { locales, options: { ...options }, compare: collatorFor(locales, options).compare };
  }
  return last.compare;
}

export function String_prototype_localeCompare(
  this: unknown,
  other: unknown,
  locales?: unknown,
  options?: unknown,
): number {
  const compare = locales === undefined && options === undefined ? usual : compareFor(locales, options as Options);
  return compare(this ?? textOf(this, 'localeCompare'), other);
}

/** The language, if it is one of the few whose letters change case in a way of their own. */
const casingOf = remembered((locales) => /^(az|el|lt|tr)\b/.exec(canonicalList(locales)[0] ?? '')?.[0] ?? '');

export function String_prototype_toLocaleUpperCase(this: unknown, locales?: unknown): string {
  const [text, language] = [textOf(this, 'toLocaleUpperCase'), casingOf(locales, undefined)];
  return language ? changeCase(language, true, text) : text.toUpperCase();
}

export function String_prototype_toLocaleLowerCase(this: unknown, locales?: unknown): string {
  const [text, language] = [textOf(this, 'toLocaleLowerCase'), casingOf(locales, undefined)];
  return language ? changeCase(language, false, text) : text.toLowerCase();
}

interface Segment {
  segment: string;
  index: number;
  input: string;
  isWordLike?: boolean;
}

class Segments {
  readonly #input: string;
  readonly #words: boolean;
  /** Where each segment starts, and then where the last ends. */
  readonly #edges: Uint32Array;

  constructor(input: string, granularity: string) {
    this.#input = input;
    this.#words = granularity === 'word';
    this.#edges = new Uint32Array(boundaries(granularity, input.toWellFormed()).buffer);
  }

  #at(i: number): Segment {
    const index = this.#edges[i];
    const found: Segment = { segment: this.#input.slice(index, this.#edges[i + 1]), index, input: this.#input };
    if (this.#words) found.isWordLike = /[\p{L}\p{Nd}]/u.test(found.segment);
    return found;
  }

  containing(position: unknown): Segment | undefined {
    const index = Math.trunc(Number(position)) || 0;
    if (index < 0 || index >= this.#input.length) return undefined;
    let [low, high] = [0, this.#edges.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.#edges[middle] <= index) low = middle;
      else high = middle;
    }
    return this.#at(low);
  }

  *[Symbol.iterator](): Generator<Segment> {
    for (let i = 0; i < this.#edges.length - 1; i++) yield this.#at(i);
  }
}

export class Segmenter {
  static supportedLocalesOf = supportedBy(inGo);
  readonly #resolved: { locale: string; granularity: string };

  constructor(locales?: unknown, options?: unknown) {
    const locale = resolvedName(choose(locales, inGo));
    this.#resolved = {
      locale,
      granularity: new Reader('Intl.Segmenter', options).pick('granularity', 'grapheme word sentence'),
    };
  }

  segment(text: unknown): Segments {
    return new Segments(`${text}`, this.#resolved.granularity);
  }

  resolvedOptions(): Options {
    return { ...this.#resolved };
  }

  get [Symbol.toStringTag](): string {
    return 'Intl.Segmenter';
  }
}

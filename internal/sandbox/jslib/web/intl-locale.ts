// What every part of Intl shares: language tags, the choice of a locale, its data, and the reading of options.
import { link, native } from '../runtime';

// biome-ignore lint/suspicious/noExplicitAny: CLDR's files have no typings, and their keys are computed.
export type Data = any;
export type Options = Record<string, unknown>;
export interface Part {
  type: string;
  value: string;
  source?: string;
  unit?: string;
}

/** Returns a file of CLDR, such as `core/supplemental/plurals`, without the wrapping that repeats its name. */
export const cldr = (file: string): Data => link(`cldr/${file}`);

export interface Tag {
  language: string;
  script?: string;
  region?: string;
  variants: string[];
  /** Those of the `u` extension. One with no value has the empty string. */
  keywords: Record<string, string>;
  /** The other extensions, each with its letter. */
  extensions: string[];
}

const tagSyntax =
  /^([a-z]{2,3}|[a-z]{5,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?((?:-(?:[a-z\d]{5,8}|\d[a-z\d]{3}))*)((?:-[a-wyz\d](?:-[a-z\d]{2,8})+)*)(?:-(x(?:-[a-z\d]{1,8})+))?$/;
const modernize = native<(tag: string) => string[]>('intl.modernize');
const likelySubtags = native<(tag: string) => string[]>('intl.likely');

const dashed = (...subtags: (string | undefined)[]): string => subtags.filter(Boolean).join('-');
export const baseName = (tag: Tag): string => dashed(tag.language, tag.script, tag.region, ...tag.variants);

/** The likeliest language, script and region for a tag. They are empty if its language is unknown. */
export const likely = (tag: Partial<Tag>): string[] => likelySubtags(dashed(tag.language, tag.script, tag.region));

export function parseTag(text: string): Tag {
  const match = tagSyntax.exec(text.toLowerCase());
  if (match === null) throw new RangeError('Incorrect locale information provided');
  const variants = match[4].split('-').slice(1).sort();
  if (new Set(variants).size < variants.length) throw new RangeError(`Invalid language tag: ${text}`);
  const [language, script, region] = modernize(dashed(match[1], match[2], match[3]));
  const tag: Tag = {
    language: language || match[1],
    script: script || match[2]?.replace(/^./, (letter) => letter.toUpperCase()),
    region: region || match[3]?.toUpperCase(),
    variants,
    keywords: {},
    extensions: match[6] ? [match[6]] : [],
  };
  for (const extension of match[5].split(/-(?=.-)/).slice(1)) {
    if (extension[0] !== 'u') tag.extensions.push(extension);
    else {
      for (const [, key, value] of extension.matchAll(/-(\w\w)\b((?:-\w{3,})*)/g)) {
        tag.keywords[key] ??= value === '-true' ? '' : value.slice(1);
      }
    }
  }
  return tag;
}

export function tagText(tag: Tag): string {
  const keywords = Object.keys(tag.keywords)
    .sort()
    .map((key) => dashed(key, tag.keywords[key]));
  const extensions = keywords.length > 0 ? [...tag.extensions, dashed('u', ...keywords)] : [...tag.extensions];
  const rank = (extension: string): number => (extension[0] === 'x' ? 255 : extension.charCodeAt(0));
  return dashed(baseName(tag), ...extensions.sort((a, b) => rank(a) - rank(b)));
}

export function canonicalList(locales: unknown): string[] {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError('Incorrect locale information provided');
  const single = typeof locales === 'string' || (locales as Data)[Symbol.toStringTag] === 'Intl.Locale';
  const tags = Array.from(single ? [locales] : (locales as unknown[]), (locale) => {
    if (typeof locale !== 'string' && Object(locale) !== locale) {
      throw new TypeError('Language ID should be string or object.');
    }
    return tagText(parseTag(String(locale)));
  });
  return [...new Set(tags)];
}

/** A locale that a formatter has settled on. */
export interface Chosen {
  tag: Tag;
  /** The folder of its data. */
  folder: string;
  /** Its region, or else the likeliest. */
  region: string;
}

/** Says what serves a tag, if anything does. */
export type Finder = (tag: Tag) => Chosen | undefined;

let folders: Set<string> | undefined;

/** Finds a locale among those of CLDR. American English is found without loading anything. */
export const inCldr: Finder = (tag) => {
  const { language } = tag;
  if (/^en(-US)?$/.test(baseName(tag))) return { tag, folder: 'en', region: 'US' };
  folders ??= new Set(cldr('core/availableLocales').availableLocales.full);
  const [, script, region] = likely(tag);
  const regional = tag.region ? [dashed(language, script, region), dashed(language, region)] : [];
  const folder = [...regional, dashed(language, script), language].find((name) => folders?.has(name));
  if (folder === undefined) return undefined;
  const known = regional.includes(folder) || likely({ language, script })[2] === region;
  return { tag: { ...tag, variants: [], region: known ? tag.region : undefined }, folder, region };
};

/** Picks the first of `locales` that is supported. */
export function choose(locales: unknown, find: Finder = inCldr): Chosen {
  const wanted = canonicalList(locales);
  for (const name of wanted.length > 0 ? wanted : ['en-US']) {
    // "default" is no language, but it is the usual way to ask for the default one.
    const chosen = find(parseTag(name.replace(/^(default|und)(?=$|-u-)/, 'en-US')));
    if (chosen !== undefined) return chosen;
  }
  throw new RangeError(
    `The locale ${wanted.join(', ')} is not supported. Add one to fall back on, as in ['${wanted[0]}', 'en-US']`,
  );
}

/** The name for `resolvedOptions`. It keeps those keywords of the tag that are in force. */
export function resolvedName({ tag }: Chosen, inForce: Options = {}): string {
  const kept = Object.entries(tag.keywords).filter(
    ([key, value]) => key in inForce && `${inForce[key]}` === (value || 'true'),
  );
  return tagText({ ...tag, keywords: Object.fromEntries(kept), extensions: [] });
}

/** What gives a service its `supportedLocalesOf`. */
export const supportedBy =
  (find: Finder) =>
  (locales: unknown): string[] =>
    canonicalList(locales).filter((name) => find(parseTag(name)) !== undefined);

/** Reads and checks the options that were given to `owner`. */
export class Reader {
  readonly given: Options;

  constructor(
    readonly owner: string,
    options: unknown,
  ) {
    if (options === null) throw new TypeError(`${owner} called on null or undefined`);
    this.given = Object(options);
  }

  text(name: string): string | undefined {
    const value = this.given[name];
    return value === undefined ? undefined : `${value}`;
  }

  /** `allowed` is a list with spaces between. */
  choice(name: string, allowed: string): string | undefined {
    const value = this.text(name);
    if (value === undefined || allowed.split(' ').includes(value)) return value;
    throw new RangeError(`Value ${value} out of range for ${this.owner} options property ${name}`);
  }

  /** A choice whose default is the first of `allowed`. */
  pick(name: string, allowed: string): string {
    return this.choice(name, allowed) ?? allowed.slice(0, allowed.indexOf(' '));
  }

  flag(name: string): boolean | undefined {
    const value = this.given[name];
    return value === undefined ? undefined : Boolean(value);
  }

  integer(name: string, min: number, max: number): number | undefined {
    if (this.given[name] === undefined) return undefined;
    const value = Number(this.given[name]);
    if (!(value >= min && value <= max)) throw new RangeError(`${name} value is out of range.`);
    return Math.floor(value);
  }
}

const mostRemembered = 128;

/** Keeps what `make` returns for the same locales and options, since a formatter costs more to make than to use. */
export function remembered<T>(
  make: (locales: unknown, options: unknown) => T,
): (locales: unknown, options: unknown) => T {
  const made = new Map<unknown, T>();
  const isText = (value: unknown): boolean => typeof value === 'string';
  return (locales, options) => {
    const simple = locales === undefined || typeof locales === 'string';
    let key: unknown;
    if (simple && options === undefined) key = locales === undefined ? locales : `-${locales}`;
    else if (
      (simple || (Array.isArray(locales) && locales.every(isText))) &&
      (options === undefined || (options !== null && Object.getPrototypeOf(options) === Object.prototype))
    ) {
      key = JSON.stringify({ locales, options });
    } else return make(locales, options);
    let value = made.get(key);
    if (value === undefined) {
      value = make(locales, options);
      if (made.size === mostRemembered) made.delete(made.keys().next().value);
      made.set(key, value);
    }
    return value;
  };
}

/** Lets one of the three oldest constructors be called without `new`. */
export function callable<T extends new (...args: Data[]) => object>(Service: T): T {
  const proxy = new Proxy(Service, { apply: (_, __, args) => new Service(...args) });
  Service.prototype.constructor = proxy;
  return proxy;
}

export const defined = (options: object): Options =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

export const literal = (value: string): Part => ({ type: 'literal', value });

export function joined(parts: Part[]): string {
  let text = '';
  for (let i = 0; i < parts.length; i++) text += parts[i].value;
  return text;
}

/** Copies parts for a caller, with neighbouring literals made one. */
export function tidy(parts: Part[]): Part[] {
  const result: Part[] = [];
  for (const part of parts) {
    const last = result.at(-1);
    if (part.type === 'literal' && last?.type === 'literal' && last.source === part.source) last.value += part.value;
    else if (part.value !== '' || part.type !== 'literal') result.push({ ...part });
  }
  return result;
}

export const from = (source: string, parts: Part[]): Part[] => parts.map((part) => ({ ...part, source }));

/** Fills the {0} and {1} of a pattern. `words` makes parts of the text around them. */
export function fill(pattern: string, values: Part[][], words = (text: string): Part[] => [literal(text)]): Part[] {
  return pattern
    .split(/\{(\d)\}/)
    .flatMap((piece, i) => (i % 2 === 1 ? values[Number(piece)] : piece ? words(piece) : []));
}

export const fillText = (pattern: string, ...values: string[]): string =>
  pattern.replace(/\{(\d)\}/g, (_, i) => values[i]);

/** A locale's digits and the signs that go with them. */
export interface Numerals {
  system: string;
  /** Rewrites the ASCII digits of a text. */
  write(text: string): string;
  /** A section of the locale's numbers, such as `symbols`. */
  section(name: string): Data;
  minimumGrouping: number;
}

const plainEnglish: Data = {
  symbols: { decimal: '.', group: ',', minusSign: '-', plusSign: '+', percentSign: '%', infinity: '∞', nan: 'NaN' },
  decimalFormats: { standard: '#,##0.###' },
  percentFormats: { standard: '#,##0%' },
};
const unchanged = (text: string): string => text;

/** With `plain`, the caller needs no more than decimals and percentages, which in English take no data. */
export function numeralsOf(chosen: Chosen, read: Reader, plain: boolean): Numerals {
  let system = read.text('numberingSystem') ?? chosen.tag.keywords.nu ?? '';
  if (!/^(\w{3,8}(-\w{3,8})*)?$/.test(system)) throw new RangeError(`Invalid numberingSystem : ${system}`);
  if (plain && chosen.folder === 'en' && (system === '' || system === 'latn')) {
    return { system: 'latn', write: unchanged, section: (name) => plainEnglish[name], minimumGrouping: 1 };
  }
  const { numbers } = cldr(`numbers-full/main/${chosen.folder}/numbers`);
  const digitsOf = (name: string): string => cldr('core/supplemental/numberingSystems').numberingSystems[name]?._digits;
  if (system !== 'latn' && !(system && digitsOf(system))) system = numbers.defaultNumberingSystem;
  const digits = system === 'latn' ? undefined : [...digitsOf(system)];
  return {
    system,
    write: digits ? (text) => text.replace(/\d/g, (digit) => digits[Number(digit)]) : unchanged,
    section: (name) => ({ ...numbers[`${name}-numberSystem-latn`], ...numbers[`${name}-numberSystem-${system}`] }),
    minimumGrouping: Number(numbers.minimumGroupingDigits),
  };
}

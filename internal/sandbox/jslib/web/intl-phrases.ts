// Intl.ListFormat and Intl.RelativeTimeFormat.
import { link } from '../runtime';
import {
  choose,
  cldr,
  type Data,
  fill,
  inCldr,
  joined,
  literal,
  type Options,
  type Part,
  Reader,
  remembered,
  resolvedName,
  supportedBy,
  tidy,
} from './intl-locale';

const listTypes: Record<string, string> = { conjunction: 'standard', disjunction: 'or', unit: 'unit' };
const widths = 'long short narrow';
const withWidth = (key: string, style: string): string => (style === 'long' ? key : `${key}-${style}`);

/** Spanish and Hebrew spell a conjunction by the word that follows, which CLDR leaves to code. */
function before(word: string, pattern: string, language: string): string {
  if (language === 'es' && /^(i|hi(?![ae]))/i.test(word)) return pattern.replace(' y ', ' e ');
  if (language === 'es' && /^(h?o|8|11( |$))/i.test(word)) return pattern.replace(' o ', ' u ');
  if (language === 'he' && /^\P{sc=Hebrew}/u.test(word)) return pattern.replace('ו{1}', 'ו-{1}');
  return pattern;
}

const listFor = remembered((locales, options) => {
  const chosen = choose(locales);
  const read = new Reader('Intl.ListFormat', options);
  const type = read.pick('type', 'conjunction disjunction unit');
  const style = read.pick('style', widths);
  const { listPatterns } = cldr(`misc-full/main/${chosen.folder}/listPatterns`);
  const patterns: Data = listPatterns[withWidth(`listPattern-type-${listTypes[type]}`, style)];
  return { patterns, language: chosen.tag.language, resolved: { locale: resolvedName(chosen), type, style } };
});

export class ListFormat {
  static supportedLocalesOf = supportedBy(inCldr);
  readonly #list: ReturnType<typeof listFor>;

  constructor(locales?: unknown, options?: unknown) {
    this.#list = listFor(locales, options);
  }

  format(list?: Iterable<unknown>): string {
    return joined(this.formatToParts(list));
  }

  formatToParts(list: Iterable<unknown> = []): Part[] {
    const { patterns, language } = this.#list;
    const items = [...list].map((item) => {
      if (typeof item !== 'string') throw new TypeError(`Iterable yielded ${item} which is not a string`);
      return item;
    });
    const parts: Part[] = [];
    const closing: Part[] = [];
    items.forEach((value, i) => {
      const left = items.length - 1 - i;
      const pattern = patterns[items.length === 2 ? 2 : left === 1 ? 'end' : i === 0 ? 'start' : 'middle'];
      const [opening, between, after] =
        left === 0 ? ['', '', ''] : before(items[i + 1], pattern, language).split(/\{\d\}/);
      parts.push(literal(opening), { type: 'element', value }, literal(between));
      closing.push(literal(after));
    });
    return tidy(parts.concat(closing.reverse()));
  }

  resolvedOptions(): Options {
    return { ...this.#list.resolved };
  }

  get [Symbol.toStringTag](): string {
    return 'Intl.ListFormat';
  }
}

const relativeFor = remembered((locales, options) => {
  const { NumberWriter, pluralsOf, counted } = link<typeof import('./intl-number')>('web/intl-number');
  const chosen = choose(locales);
  const read = new Reader('Intl.RelativeTimeFormat', options);
  const style = read.pick('style', widths);
  const numeric = read.pick('numeric', 'always auto');
  const writer = new NumberWriter(locales, { numberingSystem: read.text('numberingSystem') }, read.owner);
  const plurals = pluralsOf(chosen);
  const { fields } = cldr(`dates-full/main/${chosen.folder}/dateFields`).dates;
  const { locale, numberingSystem } = writer.resolved;
  const parts = (value: number, unit: string): Part[] => {
    const field = fields[withWidth(unit, style)];
    const word = numeric === 'auto' ? field[`relative-type-${value}`] : undefined;
    if (word !== undefined) return [literal(word)];
    const patterns = field[`relativeTime-type-${value < 0 || Object.is(value, -0) ? 'past' : 'future'}`];
    const number = writer.parts(Math.abs(value)).map((part) => ({ ...part, unit }));
    return fill(counted(patterns, 'relativeTimePattern', writer.category(value, plurals)), [number]);
  };
  return { parts, resolved: { locale, style, numeric, numberingSystem } };
});

export class RelativeTimeFormat {
  static supportedLocalesOf = supportedBy(inCldr);
  readonly #relative: ReturnType<typeof relativeFor>;

  constructor(locales?: unknown, options?: unknown) {
    this.#relative = relativeFor(locales, options);
  }

  format(value: unknown, unit: string): string {
    return joined(this.#parts('format', Number(value), unit));
  }

  formatToParts(value: unknown, unit: string): Part[] {
    return this.#parts('formatToParts', Number(value), unit);
  }

  #parts(method: string, value: number, unit: string): Part[] {
    const name = `Intl.RelativeTimeFormat.prototype.${method}()`;
    if (!Number.isFinite(value)) throw new RangeError(`Value need to be finite number for ${name}`);
    const singular = /^(second|minute|hour|day|week|month|quarter|year)s?$/.exec(unit)?.[1];
    if (singular === undefined) throw new RangeError(`Invalid unit argument for ${name} '${unit}'`);
    return this.#relative.parts(value, singular);
  }

  resolvedOptions(): Options {
    return { ...this.#relative.resolved };
  }

  get [Symbol.toStringTag](): string {
    return 'Intl.RelativeTimeFormat';
  }
}

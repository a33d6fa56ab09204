// Intl.DisplayNames.
import {
  baseName,
  choose,
  cldr,
  type Data,
  defined,
  fillText,
  inCldr,
  type Options,
  parseTag,
  Reader,
  resolvedName,
  supportedBy,
} from './intl-locale';

const fieldKeys: Record<string, string> = { weekOfYear: 'week', dayPeriod: 'dayperiod', timeZoneName: 'zone' };
const syntax: Record<string, RegExp> = {
  language: /^(?!.*-.-)/,
  region: /^([a-z]{2}|\d{3})$/i,
  script: /^[a-z]{4}$/i,
  currency: /^[a-z]{3}$/i,
  calendar: /^[a-z\d]{3,8}(-[a-z\d]{3,8})*$/i,
  dateTimeField: /^(era|year|quarter|month|weekOfYear|weekday|day|dayPeriod|hour|minute|second|timeZoneName)$/,
};

export class DisplayNames {
  static supportedLocalesOf = supportedBy(inCldr);
  readonly #folder: string;
  readonly #options: { locale: string; style: string; type: string; fallback: string; languageDisplay?: string };

  constructor(locales: unknown, options: unknown) {
    const chosen = choose(locales);
    const read = new Reader('Intl.DisplayNames', options);
    const type = read.choice('type', Object.keys(syntax).join(' '));
    if (type === undefined) throw new TypeError('invalid_argument');
    this.#folder = chosen.folder;
    this.#options = {
      locale: resolvedName(chosen),
      style: read.pick('style', 'long short narrow'),
      type,
      fallback: read.pick('fallback', 'code none'),
      languageDisplay: type === 'language' ? read.pick('languageDisplay', 'dialect standard') : undefined,
    };
  }

  of(given: unknown): string | undefined {
    const code = `${given}`;
    const { type, style, fallback } = this.#options;
    if (!syntax[type].test(code)) throw new RangeError('invalid_argument');
    const otherwise = fallback === 'code' ? code : undefined;
    switch (type) {
      case 'language':
        return this.#language(code);
      case 'region':
        return this.#name('territories', code.toUpperCase()) ?? otherwise;
      case 'script':
        return this.#name('scripts', code[0].toUpperCase() + code.slice(1).toLowerCase()) ?? otherwise;
      case 'calendar':
        return (
          this.#names('localeDisplayNames').types?.calendar?.[code === 'gregory' ? 'gregorian' : code] ?? otherwise
        );
      case 'currency': {
        const currency =
          cldr(`numbers-full/main/${this.#folder}/currencies`).numbers.currencies[code.toUpperCase()] ?? {};
        const narrow = style === 'narrow' ? currency['symbol-alt-narrow'] : undefined;
        return (style === 'long' ? currency.displayName : (narrow ?? currency.symbol)) ?? otherwise;
      }
    }
    const { fields } = cldr(`dates-full/main/${this.#folder}/dateFields`).dates;
    return fields[(fieldKeys[code] ?? code) + (style === 'long' ? '' : `-${style}`)].displayName;
  }

  #names(file: string): Data {
    return cldr(`localenames-full/main/${this.#folder}/${file}`).localeDisplayNames;
  }

  #name(file: string, code: string): string | undefined {
    const names = this.#names(file)[file];
    return (this.#options.style === 'long' ? undefined : names[`${code}-alt-short`]) ?? names[code];
  }

  #language(code: string): string | undefined {
    const tag = parseTag(code);
    const { language, script, region } = tag;
    const { languageDisplay, fallback } = this.#options;
    const dialect = languageDisplay === 'dialect' ? [script, region].filter(Boolean) : [];
    const covered = this.#name('languages', [language, ...dialect].join('-')) ? dialect : [];
    const name = this.#name('languages', [language, ...covered].join('-'));
    if (name === undefined && fallback === 'none') return undefined;
    const details = [
      ['scripts', script],
      ['territories', region],
      ...tag.variants.map((variant) => ['variants', variant.toUpperCase()]),
    ]
      .flatMap(([file, subtag]) =>
        subtag && !covered.includes(subtag) ? [this.#name(file as string, subtag) ?? subtag] : [],
      )
      .map((detail) => detail.replace(/\((.*)\)/, '[$1]').replace(/（(.*)）/, '［$1］'));
    if (details.length === 0) return name ?? baseName(tag);
    const { localePattern, localeSeparator } = this.#names('localeDisplayNames').localeDisplayPattern;
    return fillText(
      localePattern,
      name ?? language,
      details.reduce((all, next) => fillText(localeSeparator, all, next)),
    );
  }

  resolvedOptions(): Options {
    return defined(this.#options);
  }

  get [Symbol.toStringTag](): string {
    return 'Intl.DisplayNames';
  }
}

// Intl.Locale.
import { baseName, cldr, likely, parseTag, Reader, type Tag, tagText } from './intl-locale';

const keys = { calendar: 'ca', collation: 'co', hourCycle: 'hc', caseFirst: 'kf', numberingSystem: 'nu' };
const choices: Record<string, string> = { hourCycle: 'h11 h12 h23 h24', caseFirst: 'upper lower false' };
const weekdays = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];

export class Locale {
  readonly #tag: Tag;

  static {
    for (const [name, key] of Object.entries(keys)) {
      Object.defineProperty(Locale.prototype, name, {
        configurable: true,
        get(this: Locale): string | undefined {
          return this.#tag.keywords[key];
        },
      });
    }
  }

  constructor(text: unknown, options?: unknown) {
    if (typeof text !== 'string' && Object(text) !== text) {
      throw new TypeError("First argument to Intl.Locale constructor can't be empty or missing");
    }
    const tag = parseTag(String(text));
    const read = new Reader('Intl.Locale', options);
    for (const name of ['language', 'script', 'region'] as const) tag[name] = read.text(name) ?? (tag[name] as string);
    for (const [name, key] of Object.entries(keys)) {
      const value = name in choices ? read.choice(name, choices[name]) : read.text(name);
      if (value !== undefined) tag.keywords[key] = value;
    }
    const numeric = read.flag('numeric');
    if (numeric !== undefined) tag.keywords.kn = `${numeric}`;
    this.#tag = parseTag(tagText(tag));
  }

  get baseName(): string {
    return baseName(this.#tag);
  }

  get language(): string {
    return this.#tag.language;
  }

  get script(): string | undefined {
    return this.#tag.script;
  }

  get region(): string | undefined {
    return this.#tag.region;
  }

  get numeric(): boolean {
    return this.#tag.keywords.kn === '';
  }

  get textInfo(): { direction: string } {
    return {
      direction: cldr('core/scriptMetadata').scriptMetadata[likely(this.#tag)[1]]?.rtl === 'YES' ? 'rtl' : 'ltr',
    };
  }

  get weekInfo(): { firstDay: number; weekend: number[]; minimalDays: number } {
    const { weekData } = cldr('core/supplemental/weekData');
    const region = likely(this.#tag)[2];
    const entry = (table: string): string => weekData[table][region] ?? weekData[table]['001'];
    const day = (table: string): number => weekdays.indexOf(entry(table)) + 1;
    const weekend = [...new Set([day('weekendStart'), day('weekendEnd')])];
    return { firstDay: day('firstDay'), weekend, minimalDays: Number(entry('minDays')) };
  }

  maximize(): Locale {
    const [language, script, region] = likely(this.#tag);
    return new Locale(tagText(language ? { ...this.#tag, language, script, region } : this.#tag));
  }

  minimize(): Locale {
    const full = likely(this.#tag);
    const [language, script, region] = full;
    const shortest = [{ language }, { language, region }, { language, script }].find(
      (tag) => language && `${likely(tag)}` === `${full}`,
    );
    return new Locale(
      tagText(shortest ? { ...this.#tag, script: undefined, region: undefined, ...shortest } : this.#tag),
    );
  }

  toString(): string {
    return tagText(this.#tag);
  }

  get [Symbol.toStringTag](): string {
    return 'Intl.Locale';
  }
}

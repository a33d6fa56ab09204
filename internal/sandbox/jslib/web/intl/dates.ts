// Writes dates by the patterns of Unicode TS #35.
import {
  type Chosen,
  choose,
  cldr,
  type Data,
  defined,
  literal,
  type Numerals,
  numeralsOf,
  type Options,
  type Part,
  Reader,
  resolvedName,
} from '../intl-locale';
import { entryFor } from './plural';
import { Field, fieldOf, Patterns, skeletonOf, tokensOf } from './skeleton';
import { Zone, zoneWriter } from './zones';

const digits = (letter: string): Record<string, string> => ({ numeric: letter, '2-digit': letter + letter });
const words = (letter: string): Record<string, string> => ({
  short: letter.repeat(3),
  long: letter.repeat(4),
  narrow: letter.repeat(5),
});

/** The token for each value of each option, in the order of `resolvedOptions`. */
const components: Record<string, Record<string, string>> = {
  weekday: words('E'),
  era: words('G'),
  year: digits('y'),
  month: { ...digits('M'), ...words('M') },
  day: digits('d'),
  dayPeriod: words('B'),
  hour: digits('h'),
  minute: digits('m'),
  second: digits('s'),
  fractionalSecondDigits: { 1: 'S', 2: 'SS', 3: 'SSS' },
  timeZoneName: {
    short: 'z',
    long: 'zzzz',
    shortOffset: 'O',
    longOffset: 'OOOO',
    shortGeneric: 'v',
    longGeneric: 'vvvv',
  },
};
const partTypes = 'era year month weekday day dayPeriod hour minute second fractionalSecond timeZoneName'.split(' ');
const hourLetters: Record<string, string> = { h11: 'K', h12: 'h', h23: 'H', h24: 'k' };
const weekdays = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const styles = 'full long medium short';

/** What the methods of Date give in English with no components named. It takes no data. */
const plainEnglish: Record<string, string> = {
  yMd: 'M/d/y',
  hms: 'h:mm:ss\u202fa',
  Hms: 'HH:mm:ss',
  yMdhms: 'M/d/y, h:mm:ss\u202fa',
  yMdHms: 'M/d/y, HH:mm:ss',
};

const patternsByFolder = new Map<string, Patterns>();

/** Writes one field. `clock` has the zone's wall time as its UTC time. */
type Writer = (clock: Date, time: number) => Part;

/** Which components are shown when the options name none. The constructor shows the date, but accepts either. */
export type Purpose = 'any' | 'date' | 'time' | 'all';

function readComponents(read: Reader, purpose: Purpose, styled: boolean): Record<string, string> {
  const tokens: Record<string, string> = {};
  for (const name in components) {
    if (read.given[name] === undefined) continue;
    const value =
      name === 'fractionalSecondDigits'
        ? read.integer(name, 1, 3)
        : read.choice(name, Object.keys(components[name]).join(' '));
    if (styled)
      throw new TypeError(`Can't set option ${name} when ${read.given.dateStyle ? 'date' : 'time'}Style is used`);
    tokens[name] = components[name][value as string];
  }
  const hasDate = purpose !== 'time' && (tokens.weekday || tokens.year || tokens.month || tokens.day);
  const hasTime =
    purpose !== 'date' &&
    (tokens.dayPeriod || tokens.hour || tokens.minute || tokens.second || tokens.fractionalSecondDigits);
  if (styled || hasDate || hasTime) return tokens;
  if (purpose !== 'time') Object.assign(tokens, { year: 'y', month: 'M', day: 'd' });
  if (purpose === 'time' || purpose === 'all') Object.assign(tokens, { hour: 'h', minute: 'm', second: 's' });
  return tokens;
}

function readCalendar(read: Reader, chosen: Chosen): string {
  const usual = ({ TH: 'buddhist', IR: 'persian', AF: 'persian' } as Data)[chosen.region] ?? 'gregory';
  const calendar = read.text('calendar') ?? chosen.tag.keywords.ca ?? usual;
  if (calendar === 'gregory' || calendar === 'iso8601') return calendar;
  throw new RangeError(
    `The ${calendar} calendar of ${resolvedName(chosen)} is not supported. Pass the option calendar: 'gregory'`,
  );
}

function readHourCycle(read: Reader, { tag, region }: Chosen): string {
  const cycle =
    read.choice('hourCycle', 'h11 h12 h23 h24') ??
    (Object.hasOwn(hourLetters, tag.keywords.hc) ? tag.keywords.hc : undefined);
  const hour12 = read.flag('hour12');
  if (hour12 !== undefined) return hour12 ? (tag.region === 'JP' ? 'h11' : 'h12') : 'h23';
  if (cycle !== undefined || region === 'US') return cycle ?? 'h12';
  const { timeData } = cldr('core/supplemental/timeData');
  return (timeData[`${tag.language}-${region}`] ?? timeData[region] ?? timeData['001'])._preferred === 'h'
    ? 'h12'
    : 'h23';
}

export class DateWriter {
  readonly zone: Zone;
  readonly pattern: string;
  readonly #chosen: Chosen;
  readonly #numerals: Numerals;
  readonly #calendar: string;
  readonly #hourCycle: string;
  readonly #styles: { dateStyle?: string; timeStyle?: string };
  readonly #plain: boolean;
  readonly #compiled = new Map<string, (Part | Writer)[]>();

  constructor(locales: unknown, options: unknown, owner: string, purpose: Purpose) {
    const chosen = choose(locales);
    const read = new Reader(owner, options);
    this.#chosen = chosen;
    this.#calendar = readCalendar(read, chosen);
    this.#hourCycle = readHourCycle(read, chosen);
    this.#numerals = numeralsOf(chosen, read, true);
    this.zone = new Zone(read.text('timeZone'));
    const [dateStyle, timeStyle] = [read.choice('dateStyle', styles), read.choice('timeStyle', styles)];
    this.#styles = { dateStyle, timeStyle };
    const tokens = readComponents(read, purpose, Boolean(dateStyle ?? timeStyle));
    if (purpose === 'date' && timeStyle) throw new TypeError('Invalid option : timeStyle');
    if (purpose === 'time' && dateStyle) throw new TypeError('Invalid option : dateStyle');

    const skeleton = this.#withHours(Object.values(tokens).join(''));
    const plain = chosen.folder === 'en' ? plainEnglish[skeleton] : undefined;
    this.#plain = plain !== undefined;
    this.pattern = plain ?? (skeleton ? this.best(skeleton) : this.#styled());
  }

  get patterns(): Patterns {
    const { folder } = this.#chosen;
    let patterns = patternsByFolder.get(folder);
    if (patterns === undefined) {
      const calendar = cldr(`dates-full/main/${folder}/ca-gregorian`).dates.calendars.gregorian;
      patterns = new Patterns(
        calendar,
        (key) => cldr(`dates-full/main/${folder}/dateFields`).dates.fields[key].displayName,
      );
      patternsByFolder.set(folder, patterns);
    }
    return patterns;
  }

  best(skeleton: string, localHours = false): string {
    return this.#withHours(
      this.patterns.best(skeletonOf(skeleton), { decimal: this.#numerals.section('symbols').decimal, localHours }),
    );
  }

  #withHours(pattern: string): string {
    const letter = hourLetters[this.#hourCycle];
    return pattern.replace(/'[^']*'|[hHkK]/g, (token) => (token.length === 1 ? letter : token));
  }

  #styled(): string {
    const { dateStyle, timeStyle } = this.#styles;
    const date = dateStyle && this.patterns.styled('date', dateStyle);
    if (!timeStyle) return date as string;
    const time = this.patterns.styled('time', timeStyle);
    const pattern = date ? this.patterns.joined(date, time, dateStyle) : time;
    if (this.#withHours(pattern) === pattern) return pattern;
    const skeleton = skeletonOf(pattern);
    skeleton[Field.Period] = undefined;
    return this.best(this.#withHours(skeleton.join('')));
  }

  clock(time: number): Date {
    const wall = time + this.zone.at(time)[0];
    return new Date(Math.max(-8.64e15, Math.min(wall, 8.64e15)));
  }

  parts(time: number, pattern = this.pattern): Part[] {
    let writers = this.#compiled.get(pattern);
    if (writers === undefined) {
      writers = tokensOf(pattern).map((token) => this.#writer(token, pattern));
      this.#compiled.set(pattern, writers);
    }
    const clock = this.clock(time);
    return writers.map((writer) => (typeof writer === 'function' ? writer(clock, time) : writer));
  }

  #writer(token: string, pattern: string): Part | Writer {
    const field = fieldOf(token);
    if (field === undefined) return literal(token.replace(/'('?)/g, '$1'));
    const type = partTypes[field];
    const text = this.#words(field, token, pattern) ?? this.#number(field, token);
    return (clock, time) => ({ type, value: text(clock, time) });
  }

  #number(field: Field, token: string): (clock: Date) => string {
    const { write } = this.#numerals;
    const width = token.length;
    if (field === Field.Fraction)
      return (clock) => write(`${clock.getUTCMilliseconds()}`.padStart(3, '0').slice(0, width));
    const year = (clock: Date): number => Math.max(clock.getUTCFullYear(), 1 - clock.getUTCFullYear());
    const readers: Record<string, (clock: Date) => number> = {
      y: width === 2 ? (clock) => year(clock) % 100 : year,
      M: (clock) => clock.getUTCMonth() + 1,
      d: (clock) => clock.getUTCDate(),
      h: (clock) => clock.getUTCHours() % 12 || 12,
      K: (clock) => clock.getUTCHours() % 12,
      H: (clock) => clock.getUTCHours(),
      k: (clock) => clock.getUTCHours() || 24,
      m: (clock) => clock.getUTCMinutes(),
      s: (clock) => clock.getUTCSeconds(),
    };
    const read = readers[field === Field.Month ? 'M' : token[0]];
    return (clock) => write(`${read(clock)}`.padStart(width, '0'));
  }

  #words(field: Field, token: string, pattern: string): ((clock: Date, time: number) => string) | undefined {
    const width = token.length === 5 ? 'narrow' : token.length === 4 ? 'wide' : 'abbreviated';
    const names = (table: string): Data =>
      this.patterns.calendar[table]['Lc'.includes(token[0]) ? 'stand-alone' : 'format'][width];
    switch (field) {
      case Field.Era: {
        const eras =
          this.patterns.calendar.eras[{ narrow: 'eraNarrow', wide: 'eraNames', abbreviated: 'eraAbbr' }[width]];
        return (clock) => eras[clock.getUTCFullYear() > 0 ? 1 : 0];
      }
      case Field.Month: {
        const months = token.length > 2 && names('months');
        return months ? (clock) => months[clock.getUTCMonth() + 1] : undefined;
      }
      case Field.Weekday: {
        const days = names('days');
        return (clock) => days[weekdays[clock.getUTCDay()]];
      }
      case Field.Period: {
        const periods = this.#plain ? { am: 'AM', pm: 'PM' } : names('dayPeriods');
        const finer = token[0] === 'B' ? this.#periodFinder(pattern) : undefined;
        return (clock) =>
          (finer && periods[finer(clock, 'noon' in periods)]) ?? periods[clock.getUTCHours() < 12 ? 'am' : 'pm'];
      }
      case Field.Zone: {
        const write = zoneWriter(this.zone, token, this.#chosen, this.#numerals);
        return (_, time) => write(time);
      }
    }
    return undefined;
  }

  /** Returns what names the part of the day, such as `evening1`. It is noon if the time as shown is twelve exactly. */
  #periodFinder(pattern: string): (clock: Date, hasNoon: boolean) => string {
    const rules: Data = entryFor(cldr('core/supplemental/dayPeriods').dayPeriodRuleSet, this.#chosen);
    const shown = skeletonOf(pattern);
    return (clock, hasNoon) => {
      const past = (shown[Field.Minute] && clock.getUTCMinutes()) || (shown[Field.Second] && clock.getUTCSeconds());
      const now = `${clock.getUTCHours()}:00`.padStart(5, '0');
      if (now === '12:00' && !past && hasNoon && rules.noon) return 'noon';
      const holds = ({ _from, _before }: Data): boolean =>
        _from < _before ? now >= _from && now < _before : now >= _from || now < _before;
      return Object.keys(rules).find((name) => holds(rules[name])) ?? '';
    };
  }

  resolved(): Options {
    const shown = skeletonOf(this.pattern);
    const hourCycle = shown[Field.Hour] ? this.#hourCycle : undefined;
    const numberingSystem = this.#numerals.system;
    const options: Options = {
      locale: resolvedName(this.#chosen, { ca: this.#calendar, hc: this.#hourCycle, nu: numberingSystem }),
      calendar: this.#calendar,
      numberingSystem,
      timeZone: this.zone.id,
      hourCycle,
      hour12: hourCycle && hourCycle < 'h23',
      ...this.#styles,
    };
    if (options.dateStyle || options.timeStyle) return defined(options);
    const usual = shown.map((token) =>
      token
        ?.replace(/L/g, 'M')
        .replace(/[HkK]/g, 'h')
        .replace(/c/g, 'E')
        .replace(/^([EGB])\1?$/, '$1$1$1'),
    );
    for (const [name, values] of Object.entries(components)) {
      const value = Object.keys(values).find((key) => usual.includes(values[key]));
      options[name] = value && (Number(value) || value);
    }
    return defined(options);
  }
}

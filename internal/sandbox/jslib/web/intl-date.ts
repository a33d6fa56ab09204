// @engine embedded
// @globals Date.prototype.toLocaleString Date.prototype.toLocaleDateString Date.prototype.toLocaleTimeString
import { DateWriter, type Purpose } from './intl/dates';
import { rangeParts } from './intl/intervals';
import { callable, inCldr, joined, type Options, type Part, remembered, supportedBy, tidy } from './intl-locale';

export { zoneNames } from './intl/zones';

const writers = (owner: string, purpose: Purpose) =>
  remembered((locales, options) => new DateWriter(locales, options, owner, purpose));
const forFormat = writers('Intl.DateTimeFormat', 'any');

/** Node puts a plain space where CLDR has a narrow one, since much code parses these texts. It leaves parts and ranges alone. */
const written = (writer: DateWriter, time: number): string => joined(writer.parts(time)).replaceAll('\u202f', ' ');

function timeOf(date: unknown): number {
  const time = date === undefined ? Date.now() : Math.trunc(Number(date));
  if (!(Math.abs(time) <= 8.64e15)) throw new RangeError('Invalid time value');
  return time;
}

export const DateTimeFormat = callable(
  class DateTimeFormat {
    static supportedLocalesOf = supportedBy(inCldr);
    readonly #writer: DateWriter;
    #format?: (date?: unknown) => string;

    constructor(locales?: unknown, options?: unknown) {
      this.#writer = forFormat(locales, options);
    }

    get format(): (date?: unknown) => string {
      this.#format ??= (date) => written(this.#writer, timeOf(date));
      return this.#format;
    }

    formatToParts(date?: unknown): Part[] {
      return tidy(this.#writer.parts(timeOf(date)));
    }

    formatRange(start: unknown, end: unknown): string {
      const parts = this.formatRangeToParts(start, end);
      return parts.every((part) => part.source === 'shared') ? written(this.#writer, timeOf(start)) : joined(parts);
    }

    formatRangeToParts(startDate: unknown, endDate: unknown): Part[] {
      for (const [name, date] of Object.entries({ startDate, endDate })) {
        if (date === undefined) throw new TypeError(`Invalid ${name} : undefined`);
      }
      return tidy(rangeParts(this.#writer, timeOf(startDate), timeOf(endDate)));
    }

    resolvedOptions(): Options {
      return this.#writer.resolved();
    }

    get [Symbol.toStringTag](): string {
      return 'Intl.DateTimeFormat';
    }
  },
);

function method(name: string, purpose: Purpose): (this: Date, locales?: unknown, options?: unknown) => string {
  const writerFor = writers(`Date.prototype.${name}`, purpose);
  return function (locales, options) {
    const time = Date.prototype.getTime.call(this);
    return Number.isNaN(time) ? 'Invalid Date' : written(writerFor(locales, options), time);
  };
}

export const Date_prototype_toLocaleString = method('toLocaleString', 'all');
export const Date_prototype_toLocaleDateString = method('toLocaleDateString', 'date');
export const Date_prototype_toLocaleTimeString = method('toLocaleTimeString', 'time');

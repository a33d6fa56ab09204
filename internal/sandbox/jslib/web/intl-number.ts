// @engine embedded
// @globals Number.prototype.toLocaleString BigInt.prototype.toLocaleString Array.prototype.toLocaleString
import { Precision, toDecimal } from './intl/decimal';
import { NumberWriter } from './intl/numbers';
import { type Plurals, pluralOfRange, pluralsOf } from './intl/plural';
import {
  type Chosen,
  callable,
  choose,
  type Data,
  inCldr,
  joined,
  type Options,
  type Part,
  Reader,
  remembered,
  resolvedName,
  supportedBy,
  tidy,
} from './intl-locale';

export { currencyOf, units } from './intl/measures';
export { counted } from './intl/plural';
export { NumberWriter, pluralsOf };

const writers = (owner: string) => remembered((locales, options) => new NumberWriter(locales, options, owner));
const forFormat = writers('Intl.NumberFormat');
const forNumber = writers('Number.prototype.toLocaleString');

export const NumberFormat = callable(
  class NumberFormat {
    static supportedLocalesOf = supportedBy(inCldr);
    readonly #writer: NumberWriter;
    #format?: (value: unknown) => string;

    constructor(locales?: unknown, options?: unknown) {
      this.#writer = forFormat(locales, options);
    }

    get format(): (value: unknown) => string {
      this.#format ??= (value) => joined(this.#writer.parts(value));
      return this.#format;
    }

    formatToParts(value: unknown): Part[] {
      return tidy(this.#writer.parts(value));
    }

    formatRange(start: unknown, end: unknown): string {
      return joined(this.#writer.rangeParts(start, end));
    }

    formatRangeToParts(start: unknown, end: unknown): Part[] {
      return tidy(this.#writer.rangeParts(start, end));
    }

    resolvedOptions(): Options {
      return { ...this.#writer.resolved };
    }

    get [Symbol.toStringTag](): string {
      return 'Intl.NumberFormat';
    }
  },
);

const rulesFor = remembered((locales, options) => {
  const chosen = choose(locales);
  const read = new Reader('Intl.PluralRules', options);
  const type = read.pick('type', 'cardinal ordinal');
  return { chosen, type, precision: new Precision(read, 0, 3, false), plurals: pluralsOf(chosen, type) };
});

export class PluralRules {
  static supportedLocalesOf = supportedBy(inCldr);
  readonly #rules: { chosen: Chosen; type: string; precision: Precision; plurals: Plurals };

  constructor(locales?: unknown, options?: unknown) {
    this.#rules = rulesFor(locales, options);
  }

  select(value: unknown): string {
    const n = toDecimal(Number(value));
    return n.special ? 'other' : this.#rules.plurals.select(this.#rules.precision.round(n));
  }

  selectRange(start: unknown, end: unknown): string {
    for (const [name, value] of Object.entries({ startRange: start, endRange: end })) {
      if (Number.isNaN(Number(value)))
        throw new (value === undefined ? TypeError : RangeError)(`Invalid ${name} : ${value}`);
    }
    return pluralOfRange(this.#rules.chosen, this.select(start), this.select(end));
  }

  resolvedOptions(): Options {
    const { chosen, type, precision, plurals } = this.#rules;
    return {
      locale: resolvedName(chosen),
      type,
      ...precision.shown,
      pluralCategories: [...plurals.categories],
      ...precision.rounding,
    };
  }

  get [Symbol.toStringTag](): string {
    return 'Intl.PluralRules';
  }
}

export function Number_prototype_toLocaleString(this: number, locales?: unknown, options?: unknown): string {
  return joined(forNumber(locales, options).parts(Number.prototype.valueOf.call(this)));
}

export function BigInt_prototype_toLocaleString(this: bigint, locales?: unknown, options?: unknown): string {
  return joined(forNumber(locales, options).parts(BigInt.prototype.valueOf.call(this)));
}

export function Array_prototype_toLocaleString(this: Data[], locales?: unknown, options?: unknown): string {
  return Array.prototype.map.call(this, (item) => item?.toLocaleString(locales, options)).join(',');
}

// Numbers as decimal digits, and their rounding.
import type { Reader } from '../intl-locale';

/** The value 0.digits × 10^point. Digits have no zeros at either end, so zero has none. */
export interface Decimal {
  negative: boolean;
  digits: string;
  point: number;
  special?: 'nan' | 'infinity';
}

export interface Rounded {
  whole: string;
  fraction: string;
}

const decimalSyntax = /^[+-]?(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

/** A BigInt or a string of digits keeps all of its precision. */
export function toDecimal(value: unknown): Decimal {
  const number = Number(value);
  const negative = number < 0 || Object.is(number, -0);
  if (typeof value !== 'bigint' && (number === 0 || !Number.isFinite(number))) {
    const special = number === 0 ? undefined : Number.isNaN(number) ? 'nan' : 'infinity';
    return { negative, digits: '', point: 1, special };
  }
  const exact = typeof value === 'bigint' || typeof value === 'string' ? decimalSyntax.exec(`${value}`.trim()) : null;
  const match = exact ?? (decimalSyntax.exec(`${number}`) as RegExpExecArray);
  const all = match[1] + (match[2] ?? '');
  const start = all[0] === '0' ? all.search(/[^0]/) : 0;
  if (start < 0) return { negative, digits: '', point: 1 };
  return { negative, digits: trimZeros(all.slice(start), 0), point: match[1].length - start + Number(match[3] ?? 0) };
}

function trimZeros(digits: string, keep: number): string {
  let end = digits.length;
  while (end > keep && digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}

export const shifted = (n: Decimal, places: number): Decimal =>
  places && n.digits ? { ...n, point: n.point + places } : n;

const increments = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];
const modes = 'halfExpand ceil floor expand trunc halfCeil halfFloor halfTrunc halfEven';

/** The options of NumberFormat and PluralRules that say which digits are shown. */
export class Precision {
  readonly shown: {
    minimumIntegerDigits: number;
    minimumFractionDigits?: number;
    maximumFractionDigits?: number;
    minimumSignificantDigits?: number;
    maximumSignificantDigits?: number;
  };
  readonly rounding: {
    roundingIncrement: number;
    roundingMode: string;
    roundingPriority: string;
    trailingZeroDisplay: string;
  };

  constructor(read: Reader, usualMin: number, usualMax: number, compact: boolean) {
    this.shown = { minimumIntegerDigits: read.integer('minimumIntegerDigits', 1, 21) ?? 1 };
    this.rounding = {
      roundingIncrement: read.integer('roundingIncrement', 1, 5000) ?? 1,
      roundingMode: read.pick('roundingMode', modes),
      roundingPriority: read.pick('roundingPriority', 'auto morePrecision lessPrecision'),
      trailingZeroDisplay: read.pick('trailingZeroDisplay', 'auto stripIfInteger'),
    };
    const { shown, rounding } = this;
    if (!increments.includes(rounding.roundingIncrement))
      throw new RangeError('roundingIncrement value is out of range.');
    const stepped = rounding.roundingIncrement > 1;
    const min = read.integer('minimumFractionDigits', 0, 100);
    const max = read.integer('maximumFractionDigits', 0, 100);
    const least = read.integer('minimumSignificantDigits', 1, 21);
    const most = read.integer('maximumSignificantDigits', least ?? 1, 21);
    const significant = (least ?? most) !== undefined;
    const both = rounding.roundingPriority !== 'auto';
    if (compact && !both && !significant && (min ?? max) === undefined) {
      shown.minimumFractionDigits = 0;
      shown.maximumFractionDigits = 0;
      shown.minimumSignificantDigits = 1;
      shown.maximumSignificantDigits = 2;
      rounding.roundingPriority = 'morePrecision';
      return;
    }
    if (both || !significant) {
      shown.minimumFractionDigits = min ?? Math.min(usualMin, max ?? usualMin);
      shown.maximumFractionDigits = max ?? Math.max(stepped ? usualMin : usualMax, shown.minimumFractionDigits);
      const spread = shown.maximumFractionDigits - shown.minimumFractionDigits;
      if (spread < 0 || (stepped && spread > 0)) throw new RangeError('maximumFractionDigits value is out of range.');
    }
    if (both || significant) {
      if (stepped) throw new TypeError('RoundingType is not fractionDigits');
      shown.minimumSignificantDigits = least ?? 1;
      shown.maximumSignificantDigits = most ?? 21;
    }
  }

  round(n: Decimal): Rounded {
    const { shown, rounding } = this;
    const most = shown.maximumSignificantDigits;
    let places = shown.maximumFractionDigits;
    const significant =
      most !== undefined &&
      (places === undefined || most - n.point >= places === (rounding.roundingPriority === 'morePrecision'));
    if (significant || places === undefined) places = (most as number) - n.point;
    const units = this.#units(n, places);
    const padded = places > 0 ? units.padStart(places + 1, '0') : units === '0' ? units : units + '0'.repeat(-places);
    const cut = padded.length - Math.max(places, 0);
    const point = units === '0' ? 1 : units.length - places;
    let keep = significant
      ? (shown.minimumSignificantDigits as number) - point
      : (shown.minimumFractionDigits as number);
    const fraction = trimZeros(padded.slice(cut), 0);
    if (fraction === '' && rounding.trailingZeroDisplay !== 'auto') keep = 0;
    return { whole: padded.slice(0, cut), fraction: fraction.padEnd(keep, '0') };
  }

  /** Rounds n × 10^places to a whole number. */
  #units(n: Decimal, places: number): string {
    if (n.digits === '') return '0';
    const cut = n.point + places;
    const dropped = n.digits.length - cut;
    if (dropped <= 0 && this.rounding.roundingIncrement === 1) return n.digits.padEnd(cut, '0');
    const increment = BigInt(this.rounding.roundingIncrement);
    const value = BigInt(n.digits.padEnd(cut, '0'));
    const step = increment * 10n ** BigInt(Math.max(dropped, 0));
    const steps = value / step;
    const twiceRest = (value % step) * 2n;
    const mode = this.rounding.roundingMode.toLowerCase();
    const up =
      mode.startsWith('half') && twiceRest !== step
        ? twiceRest > step
        : twiceRest > 0n &&
          (mode.endsWith('expand') ||
            mode.endsWith(n.negative ? 'floor' : 'ceil') ||
            (mode === 'halfeven' && steps % 2n === 1n));
    return `${(up ? steps + 1n : steps) * increment}`;
  }
}

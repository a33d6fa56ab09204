// The plural rules of Unicode TS #35.
import { type Chosen, cldr, type Data } from '../intl-locale';
import type { Rounded } from './decimal';

type Operands = Record<string, number>;

export interface Plurals {
  categories: string[];
  /** `exponent` is the power of ten that compact notation has taken out. */
  select(n: Rounded, exponent?: number): string;
}

function relation(text: string): (operands: Operands) => boolean {
  const [, operand, modulus, sign, list] = /(\w)(?: % (\d+))? (!?=) (\S+)/.exec(text) as string[];
  const ranges = list.split(',').map((range) => range.split('..').map(Number));
  return (operands) => {
    const value = modulus ? operands[operand] % Number(modulus) : operands[operand];
    return (
      (Number.isInteger(value) && ranges.some(([low, high = low]) => value >= low && value <= high)) === (sign === '=')
    );
  };
}

function operandsOf({ whole, fraction }: Rounded, e: number): Operands {
  const digits = whole + fraction.slice(0, e).padEnd(e, '0');
  const rest = fraction.slice(e);
  // The rules look at the last few digits alone, and a longer number would lose just those.
  const i = Number(digits.length > 9 ? `1${digits.slice(-9)}` : digits);
  const trimmed = rest.replace(/0+$/, '');
  return {
    n: trimmed ? i + 0.5 : i,
    i,
    v: rest.length,
    w: trimmed.length,
    f: Number(rest),
    t: Number(trimmed),
    e,
    c: e,
  };
}

/** A locale's entry in a table that is mostly by language. */
export const entryFor = (table: Data, { folder, tag }: Chosen): Data => table[folder] ?? table[tag.language] ?? {};

export function pluralsOf(chosen: Chosen, type = 'cardinal'): Plurals {
  const table = cldr(`core/supplemental/${type === 'cardinal' ? 'plurals' : 'ordinals'}`)[`plurals-type-${type}`];
  const rules = Object.entries<string>(entryFor(table, chosen))
    .filter(([key]) => !key.endsWith('other'))
    .map(([key, rule]) => ({
      category: key.slice('pluralRule-count-'.length),
      cases: rule
        .split('@')[0]
        .split(' or ')
        .map((all) => all.split(' and ').map(relation)),
    }));
  return {
    categories: [...rules.map((rule) => rule.category).sort(), 'other'],
    select(n, exponent = 0) {
      const operands = operandsOf(n, Math.max(exponent, 0));
      return rules.find((rule) => rule.cases.some((all) => all.every((holds) => holds(operands))))?.category ?? 'other';
    },
  };
}

export function pluralOfRange(chosen: Chosen, start: string, end: string): string {
  return (
    entryFor(cldr('core/supplemental/pluralRanges').plurals, chosen)[`pluralRange-start-${start}-end-${end}`] ?? 'other'
  );
}

/** The form of `key` for a plural category. */
export const counted = (table: Data, key: string, category: string): string =>
  table[`${key}-count-${category}`] ?? table[`${key}-count-other`];

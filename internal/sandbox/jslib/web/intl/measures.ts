// The words and signs for currencies and units.
import { cldr, type Data, fill, fillText, literal, type Numerals, type Part } from '../intl-locale';
import { counted } from './plural';

/** The units that ECMA-402 allows. */
export const units =
  `acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit gigabyte gram
hectare hour inch kilobit kilobyte kilogram kilometer liter megabit megabyte meter microsecond mile mile-scandinavian
milliliter millimeter millisecond minute month nanosecond ounce percent petabyte pound second stone terabit terabyte
week yard year`.split(/\s/);

/** Puts the name of a unit or currency around a number of that plural category. */
export type Naming = (number: Part[], category: string) => Part[];

/** Makes a part of some words. The spaces and direction marks around them are literals. */
export function worded(type: string, text: string): Part[] {
  const [, before, value, after] = /^([\s\u200e\u200f\u061c]*)(.*?)([\s\u200e\u200f\u061c]*)$/s.exec(text) as string[];
  return [literal(before), { type, value }, literal(after)].filter((part) => part.value !== '');
}

export function isUnit(unit: string): boolean {
  const pieces = unit.split('-per-');
  return pieces.length <= 2 && pieces.every((piece) => units.includes(piece));
}

export function unitNaming(folder: string, unit: string, width: string): Naming {
  const table = cldr(`units-full/main/${folder}/units`).units[width];
  const find = (name: string): Data =>
    table[Object.keys(table).find((key) => key.slice(key.indexOf('-') + 1) === name) ?? ''];
  const whole = find(unit);
  const [top, bottom] = whole ? [whole] : unit.split('-per-').map(find);
  return (number, category) => {
    let pattern = counted(top, 'unitPattern', category);
    if (bottom?.perUnitPattern) pattern = fillText(bottom.perUnitPattern, pattern);
    else if (bottom) {
      pattern = fillText(
        table.per.compoundUnitPattern,
        pattern,
        fillText(counted(bottom, 'unitPattern', 'one'), '').trim(),
      );
    }
    return fill(pattern, [number], (text) => worded('unit', text));
  };
}

export const currencyOf = (folder: string, code: string): Data =>
  cldr(`numbers-full/main/${folder}/currencies`).numbers.currencies[code] ?? {};

export const currencyDigits = (code: string): number =>
  Number(cldr('core/supplemental/currencyData').currencyData.fractions[code]?._digits ?? 2);

export function currencyNaming(currency: Data, code: string, numerals: Numerals): Naming {
  return (number, category) => {
    const value = counted(currency, 'displayName', category) ?? currency.displayName ?? code;
    const pattern = counted(numerals.section('currencyFormats'), 'unitPattern', category) ?? '{0} {1}';
    return fill(pattern, [number, [{ type: 'currency', value }]]);
  };
}

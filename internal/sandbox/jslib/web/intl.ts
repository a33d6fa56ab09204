// @engine embedded
// @globals Intl
import { lazy, link } from '../runtime';
import { canonicalList, cldr } from './intl-locale';

const sources = {
  Collator: 'web/intl-text',
  DateTimeFormat: 'web/intl-date',
  DisplayNames: 'web/intl-names',
  ListFormat: 'web/intl-phrases',
  Locale: 'web/intl-tag',
  NumberFormat: 'web/intl-number',
  PluralRules: 'web/intl-number',
  RelativeTimeFormat: 'web/intl-phrases',
  Segmenter: 'web/intl-text',
};

const values: Record<string, () => string[]> = {
  calendar: () => ['gregory', 'iso8601'],
  collation: () => ['phonebk', 'pinyin', 'stroke'],
  currency: () => Object.keys(cldr('numbers-full/main/en/currencies').numbers.currencies),
  numberingSystem: () => {
    const systems = cldr('core/supplemental/numberingSystems').numberingSystems;
    return Object.keys(systems).filter((name) => systems[name]._digits);
  },
  timeZone: () => link<typeof import('./intl-date')>('web/intl-date').zoneNames(),
  unit: () => [...link<typeof import('./intl-number')>('web/intl-number').units],
};

function supportedValuesOf(key: string): string[] {
  if (!Object.hasOwn(values, key)) throw new RangeError(`Invalid key : ${key}`);
  return values[key]().sort();
}

const getCanonicalLocales = (locales: unknown): string[] => canonicalList(locales);

const namespace = Object.defineProperties(
  {},
  {
    getCanonicalLocales: { value: getCanonicalLocales, writable: true, configurable: true },
    supportedValuesOf: { value: supportedValuesOf, writable: true, configurable: true },
    [Symbol.toStringTag]: { value: 'Intl', configurable: true },
  },
);
for (const [name, unit] of Object.entries(sources)) lazy(namespace, name, () => link(unit)[name]);

export { namespace as Intl };

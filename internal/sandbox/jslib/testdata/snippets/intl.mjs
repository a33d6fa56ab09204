const locales =
  `en-US en-GB en-CA en-IN en-AU de de-AT de-CH fr fr-CA es es-MX it pt-BR pt-PT nl sv-SE tr-TR pl ru ja ko zh-CN zh-TW hi
ar ar-EG he da nb fi cs sk hu ro bg uk el id ms vi hr bn ca`.split(/\s/);

/** Runs a function for each locale and each case. The keys say which it was. */
function table(cases, run, among = locales) {
  const rows = among.flatMap((locale) => cases.map((item) => [`${locale} ${JSON.stringify(item)}`, run(locale, item)]));
  return Object.fromEntries(rows);
}

/** Leaves out the rows in which ICU has a fault that is not worth copying. */
const without = (faulty, rows) => Object.fromEntries(Object.entries(rows).filter(([key]) => !faulty.test(key)));

function failure(run) {
  try {
    return run();
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
}

const few = ['en-US', 'en-GB', 'de', 'fr', 'ja'];
const spell = (parts) => parts.map((part) => Object.values(part).join(':')).join('|');
const amounts = [0, 1, -1.5, 2, 1234.5, 999999.5, -12345678.905, 0.000125, 1.5e12];
const numbers = (cases, among) =>
  table(cases, (locale, options) => amounts.map((n) => n.toLocaleString(locale, options)).join(' | '), among);

export const decimals = () =>
  numbers([
    {},
    { style: 'percent', maximumFractionDigits: 1 },
    { signDisplay: 'exceptZero', minimumFractionDigits: 2 },
    { notation: 'scientific' },
    { notation: 'compact' },
    { notation: 'compact', compactDisplay: 'long', maximumFractionDigits: 1 },
  ]);

export const currencies = () =>
  without(
    /^tr.*(accounting|name)/,
    numbers(
      [
        { currency: 'USD' },
        { currency: 'EUR', currencySign: 'accounting' },
        { currency: 'jpy', currencyDisplay: 'code', signDisplay: 'always' },
        { currency: 'GBP', currencyDisplay: 'name' },
        { currency: 'SEK', currencyDisplay: 'narrowSymbol' },
        { currency: 'USD', notation: 'compact' },
      ].map((options) => ({ style: 'currency', ...options })),
    ),
  );

export const units = () =>
  numbers(
    [
      { unit: 'kilometer-per-hour' },
      { unit: 'day', unitDisplay: 'long' },
      { unit: 'megabyte-per-second', unitDisplay: 'narrow' },
      { unit: 'liter-per-byte', unitDisplay: 'long' },
      { unit: 'percent' },
    ].map((options) => ({ style: 'unit', ...options })),
  );

export const rounding = () =>
  numbers(
    [
      ...['ceil', 'floor', 'expand', 'trunc', 'halfCeil', 'halfFloor', 'halfTrunc', 'halfEven'].map((roundingMode) => ({
        roundingMode,
        maximumFractionDigits: 0,
      })),
      { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingIncrement: 25 },
      { minimumFractionDigits: 2, trailingZeroDisplay: 'stripIfInteger' },
      { minimumSignificantDigits: 3, maximumSignificantDigits: 4 },
      { maximumSignificantDigits: 2, maximumFractionDigits: 1, roundingPriority: 'lessPrecision' },
      { minimumIntegerDigits: 5, useGrouping: false },
      { notation: 'engineering', useGrouping: 'always' },
      { numberingSystem: 'deva', signDisplay: 'negative' },
    ],
    ['en-US', 'es'],
  );

export const numberParts = () =>
  table(
    [
      {},
      { style: 'currency', currency: 'CHF' },
      { notation: 'compact' },
      { style: 'unit', unit: 'meter' },
      { style: 'percent' },
    ],
    (locale, options) => {
      const format = Intl.NumberFormat(locale, options);
      const odd = [Number.NaN, -Infinity, -0, 12345678901234567890123n, '0.12345678901234567890', null].map(
        format.format,
      );
      return [
        spell(format.formatToParts(-1234567.5)),
        format.formatRange(3, 5000),
        format.formatRange(3, 3),
        odd.join(' | '),
        JSON.stringify(format.resolvedOptions()),
      ];
    },
    few,
  );

const instants = ['2024-03-05T00:07:09.045Z', '2023-11-26T15:30:00Z'].map((text) => new Date(text));
const dates = (cases, among) =>
  table(
    cases,
    (locale, options) =>
      instants.map(new Intl.DateTimeFormat(locale, { timeZone: 'UTC', ...options }).format).join(' | '),
    among,
  );

export const dateMethods = () =>
  without(
    /^ja .*true/,
    table(
      [{}, { hour12: false }, { hour12: true }, { month: 'long' }, { hour: '2-digit', minute: '2-digit' }],
      (locale, options) =>
        ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']
          .map((name) => instants[0][name](locale, { timeZone: 'UTC', ...options }))
          .join(' | '),
    ),
  );

export const dateStyles = () =>
  dates([
    ...['full', 'long', 'medium', 'short'].flatMap((style) => [
      { dateStyle: style },
      { dateStyle: style, timeStyle: style },
    ]),
    { timeStyle: 'short', hour12: true },
    { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' },
  ]);

export const dateComponents = () =>
  dates([
    { weekday: 'long', year: 'numeric', month: 'long', day: 'numeric' },
    { weekday: 'short', month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' },
    {
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      hour: '2-digit',
      minute: '2-digit',
      second: '2-digit',
      hour12: false,
    },
    { year: 'numeric', month: 'long', day: '2-digit', hour: 'numeric', minute: 'numeric', timeZoneName: 'short' },
    { year: '2-digit', month: 'short' },
    { year: 'numeric', month: 'short', day: 'numeric' },
    { year: 'numeric', month: 'long' },
    { month: '2-digit', day: '2-digit' },
    { month: 'long', day: 'numeric' },
    { weekday: 'long' },
    { weekday: 'long', hour: 'numeric' },
    { month: 'narrow' },
    { era: 'short' },
    { hour: 'numeric', dayPeriod: 'long', hour12: true },
    { minute: '2-digit', second: '2-digit', fractionalSecondDigits: 2 },
    { hour: 'numeric', timeZoneName: 'short' },
  ]);

export const dateParts = () =>
  table(
    [
      {},
      { dateStyle: 'full', timeStyle: 'long' },
      { weekday: 'short', hour: 'numeric', minute: 'numeric' },
      { hour: '2-digit', minute: '2-digit', hourCycle: 'h24' },
    ],
    (locale, options) => {
      const format = Intl.DateTimeFormat(locale, { timeZone: 'asia/kolkata', ...options });
      return [spell(format.formatToParts(instants[0])), format.format(-7e13), JSON.stringify(format.resolvedOptions())];
    },
    [...few, 'ja-JP', 'en-u-hc-h23-nu-arab', 'th-u-ca-gregory'],
  );

const zones = [
  'America/New_York',
  'Europe/London',
  'Europe/Dublin',
  'Europe/Berlin',
  'Asia/Kolkata',
  'Asia/Tokyo',
  'Australia/Sydney',
  'America/Sao_Paulo',
  'UTC',
  'Etc/GMT+5',
  '+05:30',
];
const zoneNames = (timeZoneName, among) =>
  table(
    zones,
    (locale, timeZone) =>
      [17e11, 172e10].map(new Intl.DateTimeFormat(locale, { timeZone, timeZoneName }).format).join(' | '),
    among,
  );
export const zonesShort = () => zoneNames('short');
export const zonesLong = () => zoneNames('long');
export const zonesOther = () =>
  Object.fromEntries(
    ['shortOffset', 'longOffset', 'shortGeneric', 'longGeneric'].map((name) => [name, zoneNames(name, few)]),
  );
export const machineZone = () => [
  Intl.DateTimeFormat().resolvedOptions(),
  instants[0].toLocaleString(),
  new Date(Number.NaN).toLocaleString(),
];

const later = [0, 6e5, 5e7, 2e8, 4e9, 4e10];
export const dateRanges = () =>
  table(
    [
      {},
      { dateStyle: 'medium' },
      { dateStyle: 'long' },
      { month: 'short', day: 'numeric' },
      { hour: 'numeric', minute: 'numeric' },
      { dateStyle: 'medium', timeStyle: 'short' },
    ],
    (locale, options) => {
      const format = new Intl.DateTimeFormat(locale, { timeZone: 'UTC', ...options });
      return later.map((gap) => format.formatRange(instants[0], Number(instants[0]) + gap)).join(' | ');
    },
  );

export const dateRangeParts = () =>
  table(
    later,
    (locale, gap) =>
      spell(
        new Intl.DateTimeFormat(locale, {
          timeZone: 'UTC',
          dateStyle: 'medium',
          timeStyle: 'medium',
        }).formatRangeToParts(0, gap),
      ),
    few,
  );

export const plurals = () =>
  table(['cardinal', 'ordinal'], (locale, type) => {
    const rules = new Intl.PluralRules(locale, { type });
    return `${[0, 1, 1.5, 2, 3, 5, 11, 21, 22, 103, 1e6].map((n) => rules.select(n))} ${rules.selectRange(1, 2)} ${rules.resolvedOptions().pluralCategories}`;
  });

export const relativeTimes = () =>
  table([{}, { numeric: 'auto', style: 'short' }, { style: 'narrow' }], (locale, options) => {
    const format = new Intl.RelativeTimeFormat(locale, options);
    const texts = [
      [-1, 'day'],
      [0, 'year'],
      [2, 'days'],
      [-5, 'minutes'],
      [1234.5, 'hour'],
    ].map(([n, unit]) => format.format(n, unit));
    return `${texts.join(' | ')} ${spell(format.formatToParts(-3, 'week'))}`;
  });

export const lists = () =>
  table([{}, { type: 'disjunction' }, { type: 'unit', style: 'narrow' }], (locale, options) =>
    [[], ['a'], ['a', 'ocho'], ['a', 'b', 'c', 'isla']]
      .map((list) => spell(new Intl.ListFormat(locale, options).formatToParts(list)))
      .join(' '),
  );

export const displayNames = () =>
  table(
    [
      ['language', 'de', 'en-GB', 'zh-Hant-TW', 'fr-BE', 'qq'],
      ['region', 'US', 'CZ', '419'],
      ['script', 'Cyrl'],
      ['currency', 'EUR', 'XYZ'],
      ['dateTimeField', 'weekOfYear'],
      ['calendar', 'gregory'],
    ],
    (locale, [type, ...codes]) => codes.map((code) => new Intl.DisplayNames(locale, { type }).of(code)).join(' | '),
  );

const names =
  'Zebra,Ärmel,apple,Apple,Öl,item 10,item 9,item 0,item,a-b,ab,_x,chata,hrad,ñu,nube,ız,iz,çay,côte,coté,Łódź,åsa,Яна,ёж,ель,10,2'.split(
    ',',
  );
export const sorting = () =>
  table([{}, { numeric: true }], (locale, options) =>
    names.toSorted(new Intl.Collator(locale, options).compare).join(),
  );
export const sortingOptions = () =>
  table(
    [
      { sensitivity: 'base' },
      { sensitivity: 'accent' },
      { sensitivity: 'case' },
      { caseFirst: 'upper' },
      { ignorePunctuation: true },
      { collation: 'phonebk' },
      { numeric: true },
    ],
    (locale, options) =>
      [
        ['a', 'A'],
        ['a', 'á'],
        ['A', 'á'],
        ['a b', 'ab'],
        ['äb', 'ad'],
        ['a01', 'a1'],
        ['e\u0301', 'é'],
        ['', 'a'],
      ]
        .map(([a, b]) => a.localeCompare(b, locale, options))
        .join(),
    ['en', 'de', 'sv'],
  );
export const sortingLongLists = () =>
  table(
    [
      {},
      { sensitivity: 'base' },
      { sensitivity: 'accent' },
      { sensitivity: 'case' },
      { caseFirst: 'upper', numeric: true },
      { ignorePunctuation: true },
    ],
    (locale, options) => {
      const words = [...names, '', 'côté', 'cote', 'Cote', `item ${'z'.repeat(300)}`];
      return words.map((a) => words.map((b) => '<=>'[a.localeCompare(b, locale, options) + 1]).join(''));
    },
    ['en', 'fr-CA', 'ru'],
  );

export const sortingAsianScripts = () =>
  table(
    ['林,李,王,高,a,阿', 'さ,カ,あ,a,亜', '하,가,a,나'],
    (locale, list) => list.split(',').sort(Intl.Collator(locale).compare).join(),
    ['zh-CN', 'zh-TW', 'ja', 'ko'],
  );

export const letterCase = () =>
  table(['IıÌi ßΣ ά'], (locale, text) => text.toLocaleUpperCase(locale) + text.toLocaleLowerCase(locale), [
    'en',
    'tr',
    'az',
    'lt',
    'el',
  ]);

export const segments = () =>
  table(
    ['grapheme', 'word', 'sentence'],
    (locale, granularity) => {
      const found = new Intl.Segmenter(locale, { granularity }).segment("It's 3.5 👨‍👩‍👧 e\u0301! 🇸🇪 Next one.");
      return [
        [...found].map((item) => `${item.index}:${item.segment}:${item.isWordLike}`).join('|'),
        found.containing(11),
        found.containing(99),
      ];
    },
    ['en'],
  );

export const tags = () => [
  Intl.getCanonicalLocales(['EN-us', 'iw', 'zh-hant-tw', 'de-u-nu-latn-co-phonebk-kn-true', 'en-US', 'sl-rozaj-x-a-b']),
  Intl.NumberFormat.supportedLocalesOf(['de-DE', 'qq', 'zh-TW']),
  ['zh-TW', 'sr', 'en-Latn-US', 'ar', 'und'].map((tag) => {
    const locale = new Intl.Locale(tag, { hourCycle: 'h23', numeric: true });
    return `${locale} ${locale.maximize()} ${locale.minimize()} ${locale.baseName} ${locale.hourCycle} ${locale.numeric} ${locale.textInfo.direction}`;
  }),
  new Intl.Locale('de-DE').weekInfo,
  ['de-DE', 'de-US', 'zh-TW', 'zh-Hans-CN', 'en', 'default', ['qq', 'fr'], new Intl.Locale('sv')].map(
    (tag) => new Intl.NumberFormat(tag).resolvedOptions().locale,
  ),
  [1234.5, null, instants[0], 10n ** 6n].toLocaleString('de', { timeZone: 'UTC' }),
  Intl.supportedValuesOf('unit'),
  Intl.supportedValuesOf('timeZone').join(),
];

export const mistakes = () =>
  [
    () => (1).toLocaleString('en_US'),
    () => new Intl.NumberFormat('en', { style: 'currency' }),
    () => new Intl.NumberFormat('en', { style: 'money' }),
    () => new Intl.NumberFormat('en', { style: 'currency', currency: 'dollars' }),
    () => new Intl.NumberFormat('en', { style: 'unit', unit: 'parsec' }),
    () => new Intl.NumberFormat('en', { minimumFractionDigits: 3, maximumFractionDigits: 1 }),
    () => new Intl.DateTimeFormat('en', { timeZone: '../etc/passwd' }),
    () => new Intl.DateTimeFormat('en', { timeZone: 'Local' }),
    () => failure(() => new Intl.DateTimeFormat('en', { dateStyle: 'long', year: 'numeric' })).split(':')[0],
    () => new Intl.DateTimeFormat().format(Number.NaN),
    () => instants[0].toLocaleDateString('en', { timeStyle: 'short' }),
    () => new Intl.RelativeTimeFormat().format(1, 'eon'),
    () => new Intl.ListFormat().format([1]),
    () => Intl.supportedValuesOf('colour'),
  ].map(failure);

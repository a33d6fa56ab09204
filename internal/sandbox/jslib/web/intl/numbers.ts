// Writes numbers by the patterns of Unicode TS #35.
import {
  type Chosen,
  choose,
  type Data,
  defined,
  fill,
  from,
  joined,
  literal,
  type Numerals,
  numeralsOf,
  type Options,
  type Part,
  Reader,
  resolvedName,
} from '../intl-locale';
import { type Decimal, Precision, type Rounded, shifted, toDecimal } from './decimal';
import { currencyDigits, currencyNaming, currencyOf, isUnit, type Naming, unitNaming, worded } from './measures';
import { counted, type Plurals, pluralOfRange, pluralsOf } from './plural';

/** `bare` is a compact pattern that has no place for digits, such as the French "mille". */
interface Affixes {
  before: Part[];
  after: Part[];
  bare: boolean;
}

interface Layout extends Affixes {
  digits: Part[];
  category: string;
}

const signTypes: Record<string, string> = {
  '-': 'minusSign',
  '+': 'plusSign',
  '~': 'approximatelySign',
  '%': 'percentSign',
};

function readMeasure(read: Reader): Record<string, string | undefined> {
  const style = read.pick('style', 'decimal percent currency unit');
  const currency = read.text('currency');
  const unit = read.text('unit');
  if (currency !== undefined && !/^[a-z]{3}$/i.test(currency))
    throw new RangeError(`Invalid currency code : ${currency}`);
  if (unit !== undefined && !isUnit(unit)) throw new RangeError(`Invalid unit argument for ${read.owner}() '${unit}'`);
  const currencyDisplay = read.pick('currencyDisplay', 'symbol code narrowSymbol name');
  const currencySign = read.pick('currencySign', 'standard accounting');
  const unitDisplay = read.pick('unitDisplay', 'short narrow long');
  if (style === 'currency') {
    if (currency === undefined) throw new TypeError('Currency code is required with currency style.');
    return { style, currency: currency.toUpperCase(), currencyDisplay, currencySign };
  }
  if (style !== 'unit') return { style };
  if (unit === undefined) throw new TypeError('Unit is required with unit style.');
  return { style, unit, unitDisplay };
}

function readGrouping(read: Reader, usual: string): string | false {
  const value = read.given.useGrouping;
  if (value === undefined || value === 'true' || value === 'false') return usual;
  return value === true ? 'always' : Boolean(value) && read.pick('useGrouping', 'auto min2 always');
}

export class NumberWriter {
  readonly resolved: Options;
  readonly #chosen: Chosen;
  readonly #numerals: Numerals;
  readonly #symbols: Data;
  readonly #precision: Precision;
  readonly #notation: string;
  readonly #signDisplay: string;
  readonly #scale: number;
  readonly #pattern: string;
  /** The size of the last group, of the others, and how many digits must come before the last. */
  readonly #groups: number[];
  readonly #compact: Data;
  readonly #naming?: Naming;
  readonly #plurals?: Plurals;
  readonly #affixes = new Map<string, Affixes>();

  constructor(locales: unknown, options: unknown, owner: string) {
    const chosen = choose(locales);
    const read = new Reader(owner, options);
    const measure = readMeasure(read);
    const { style, currency, currencyDisplay, unit, unitDisplay = 'short' } = measure;
    const notation = read.pick('notation', 'standard scientific engineering compact');
    const compact = notation === 'compact';
    const compactDisplay = read.pick('compactDisplay', 'short long');
    const useGrouping = readGrouping(read, compact ? 'min2' : 'auto');
    const numerals = numeralsOf(chosen, read, notation === 'standard' && !currency);
    const places = currency ? currencyDigits(currency) : 0;
    this.#precision = new Precision(read, places, currency || style === 'percent' ? places : 3, compact);
    this.#signDisplay = read.pick('signDisplay', 'auto never always exceptZero negative');
    this.#chosen = chosen;
    this.#numerals = numerals;
    this.#notation = notation;
    this.#scale = style === 'percent' ? 2 : 0;
    this.#symbols = { ...numerals.section('symbols') };
    this.#pattern = numerals.section('decimalFormats').standard;
    if (compact) this.#compact = numerals.section('decimalFormats')[compactDisplay].decimalFormat;

    if (currency) {
      const money = currencyOf(chosen.folder, currency);
      const symbols = this.#symbols;
      symbols.decimal = money.decimal ?? symbols.currencyDecimal ?? symbols.decimal;
      symbols.group = money.group ?? symbols.currencyGroup ?? symbols.group;
      if (currencyDisplay === 'name') this.#naming = currencyNaming(money, currency, numerals);
      else {
        const narrow = currencyDisplay === 'narrowSymbol' ? money['symbol-alt-narrow'] : undefined;
        symbols.currency = currencyDisplay === 'code' ? currency : (narrow ?? money.symbol ?? currency);
        const formats = numerals.section('currencyFormats');
        this.#pattern = money.pattern ?? formats[measure.currencySign as string];
        if (compact) this.#compact = formats.short?.standard ?? this.#compact;
      }
    } else if ((style === 'percent' || (unit === 'percent' && unitDisplay !== 'long')) && !compact) {
      this.#pattern = numerals.section('percentFormats').standard;
    } else if (style !== 'decimal') this.#naming = unitNaming(chosen.folder, unit ?? 'percent', unitDisplay);
    if (compact || this.#naming) this.#plurals = pluralsOf(chosen);

    const sizes = (/[#0,]+/.exec(this.#pattern) as string[])[0]
      .split(',')
      .slice(1)
      .map((group) => group.length);
    const lead = useGrouping === 'always' ? 1 : useGrouping === 'min2' ? 2 : numerals.minimumGrouping;
    this.#groups = useGrouping && sizes.length > 0 ? [sizes[sizes.length - 1], sizes[0], lead] : [Infinity, 0, 0];
    this.resolved = defined({
      locale: resolvedName(chosen, { nu: numerals.system }),
      numberingSystem: numerals.system,
      ...measure,
      ...this.#precision.shown,
      useGrouping,
      notation,
      compactDisplay: compact ? compactDisplay : undefined,
      signDisplay: this.#signDisplay,
      ...this.#precision.rounding,
    });
  }

  parts(value: unknown): Part[] {
    return this.#whole(this.#layout(toDecimal(value), ''));
  }

  /** The plural category of a number as it is written. */
  category(value: number, plurals: Plurals): string {
    return plurals.select(this.#precision.round(toDecimal(value)));
  }

  rangeParts(start: unknown, end: unknown): Part[] {
    const [a, b] = Object.entries({ start, end }).map(([name, value]) => {
      if (value === undefined) throw new TypeError(`Invalid ${name} : undefined`);
      if (toDecimal(value).special === 'nan') throw new RangeError(`Invalid ${name} : NaN`);
      return this.#layout(toDecimal(value), '');
    });
    if (joined(this.#whole(a)) === joined(this.#whole(b)))
      return from('shared', this.#whole(this.#layout(toDecimal(start), '~')));
    const [around, aroundEnd] = [a, b].map((side) => joined([...side.before, ...side.after]));
    const shared = around === aroundEnd && around.length > 1 && this.#notation !== 'compact';
    let pattern: string = numeralsOf(this.#chosen, new Reader('', {}), false).section('miscPatterns').range;
    if ((!shared && around !== '') || /ific|ing/.test(this.#notation)) pattern = pattern.replace(/\}(\S+)\{/, '} $1 {');
    const side = (n: Layout): Part[] => (shared ? n.digits : [...n.before, ...n.digits, ...n.after]);
    const digits = fill(pattern, [from('startRange', side(a)), from('endRange', side(b))]);
    const category = this.#naming ? pluralOfRange(this.#chosen, a.category, b.category) : 'other';
    const parts = this.#whole(
      shared ? { ...a, digits, category } : { before: [], after: [], bare: false, digits, category },
    );
    return parts.map((part) => ({ ...part, source: part.source ?? 'shared' }));
  }

  #whole({ before, digits, after, category }: Layout): Part[] {
    const parts = before.concat(digits, after);
    return this.#naming ? this.#naming(parts, category) : parts;
  }

  #layout(value: Decimal, approximately: string): Layout {
    const n = shifted(value, this.#scale);
    let pattern = this.#pattern;
    let category = 'other';
    let digits: Part[];
    let zero = n.special === 'nan';
    if (n.special) digits = [{ type: n.special, value: this.#symbols[n.special] }];
    else {
      let magnitude = n.point - 1;
      let exponent = this.#exponent(magnitude);
      let rounded = this.#precision.round(shifted(n, -exponent));
      if (this.#notation !== 'standard' && rounded.whole !== '0' && rounded.whole.length > n.point - exponent) {
        exponent = this.#exponent(++magnitude);
        rounded = this.#precision.round(shifted(n, -exponent));
      }
      zero = rounded.whole === '0' && Number(rounded.fraction) === 0;
      digits = this.#digits(rounded);
      if (this.#compact && exponent > 0) {
        const key = this.#compactKey(magnitude);
        const exact = rounded.whole === '1' && rounded.fraction === '' ? this.#compact[`${key}-count-1`] : undefined;
        pattern = exact ?? counted(this.#compact, key, (this.#plurals as Plurals).select(rounded));
      } else if (this.#notation !== 'standard' && !this.#compact) {
        digits.push({ type: 'exponentSeparator', value: this.#symbols.exponential });
        if (exponent < 0) digits.push(...worded('exponentMinusSign', this.#symbols.minusSign));
        digits.push({ type: 'exponentInteger', value: this.#numerals.write(`${Math.abs(exponent)}`) });
      }
      if (this.#naming) category = (this.#plurals as Plurals).select(rounded, exponent);
    }
    const { before, after, bare } = this.#affixesOf(pattern, approximately + this.#sign(n.negative, zero), !n.special);
    return { before, after, bare, digits: bare ? [] : digits, category };
  }

  #sign(negative: boolean, zero: boolean): string {
    const display = this.#signDisplay;
    if (display === 'never' || (zero && (display === 'exceptZero' || display === 'negative'))) return '';
    return negative ? '-' : display === 'always' || display === 'exceptZero' ? '+' : '';
  }

  /** The key of the compact pattern for a magnitude, or of the greatest that there is. */
  #compactKey(magnitude: number): string {
    let key = '1'.padEnd(Math.min(magnitude, 20) + 1, '0');
    while (key.length > 4 && !this.#compact[`${key}-count-other`]) key = key.slice(0, -1);
    return key;
  }

  #exponent(magnitude: number): number {
    if (this.#notation === 'scientific') return magnitude;
    if (this.#notation === 'engineering') return Math.floor(magnitude / 3) * 3;
    if (!this.#compact || magnitude < 3) return 0;
    const key = this.#compactKey(magnitude);
    const pattern = counted(this.#compact, key, 'other');
    return pattern === '0' ? 0 : key.length - (/0+/.exec(pattern) as string[])[0].length;
  }

  #digits(rounded: Rounded): Part[] {
    const { write } = this.#numerals;
    const groups = this.#groups;
    const whole = rounded.whole.padStart(this.#precision.shown.minimumIntegerDigits, '0');
    const parts: Part[] = [];
    let start = 0;
    const last = whole.length - groups[0];
    if (last >= groups[2]) {
      for (let end = last % groups[1] || groups[1]; end <= last; start = end, end += groups[1]) {
        parts.push(
          { type: 'integer', value: write(whole.slice(start, end)) },
          { type: 'group', value: this.#symbols.group },
        );
      }
    }
    parts.push({ type: 'integer', value: write(whole.slice(start)) });
    if (rounded.fraction) {
      parts.push(
        { type: 'decimal', value: this.#symbols.decimal },
        { type: 'fraction', value: write(rounded.fraction) },
      );
    }
    return parts;
  }

  #affixesOf(pattern: string, sign: string, hasDigits: boolean): Affixes {
    const key = hasDigits + sign + pattern;
    let affixes = this.#affixes.get(key);
    if (affixes !== undefined) return affixes;
    const [positive, negative] = pattern.split(';');
    const signed = negative !== undefined && (sign.endsWith('-') || (sign !== '' && negative.includes('-')));
    const form = signed
      ? negative.includes('-')
        ? negative.replace('-', sign)
        : sign.slice(0, -1) + negative
      : sign + positive;
    const [prefix, suffix] = form.split(/[#0](?:[#0,.]*[#0])?/);
    const [before, after] = [prefix, suffix ?? ''].map((text) =>
      this.#affix(text, pattern === this.#pattern ? 'literal' : 'compact'),
    );
    // A currency that is written in letters is kept apart from the digits.
    const touches = (part: Part | undefined, edge: number): boolean =>
      hasDigits && part?.type === 'currency' && !/[\p{S}\p{Z}]/u.test(part.value.at(edge) as string);
    if (touches(before.at(-1), -1)) before.push(literal('\u00a0'));
    if (touches(after[0], 0)) after.unshift(literal('\u00a0'));
    affixes = { before, after, bare: suffix === undefined };
    this.#affixes.set(key, affixes);
    return affixes;
  }

  #affix(text: string, wordType: string): Part[] {
    return (text.match(/[-+~%¤]|(?:'[^']*'|[^-+~%¤'])+/g) ?? []).flatMap((token) => {
      if (token === '¤') return [{ type: 'currency', value: this.#symbols.currency }];
      const type = signTypes[token];
      if (type === undefined) return worded(wordType, token.replaceAll("'", ''));
      return worded(token === '%' && this.resolved.unit ? 'unit' : type, this.#symbols[type] ?? token);
    });
  }
}

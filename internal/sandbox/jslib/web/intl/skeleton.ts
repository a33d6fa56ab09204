// Finds the pattern for a set of date fields as ICU does, by Unicode TS #35, "Matching Skeletons".
import { type Data, fillText } from '../intl-locale';

export enum Field {
  Era,
  Year,
  Month,
  Weekday,
  Day,
  Period,
  Hour,
  Minute,
  Second,
  Fraction,
  Zone,
}

const letters = ['G', 'y', 'ML', 'Ec', 'd', 'abB', 'hHkK', 'm', 's', 'S', 'zvO'];
const fieldByLetter = new Map(letters.flatMap((all, field) => [...all].map((letter) => [letter, field as Field])));

/** The field of a token such as `MMM`. */
export const fieldOf = (token: string): Field | undefined => fieldByLetter.get(token[0]);

/** Splits a pattern into runs of one letter and the literals between, which keep their quotes. */
export const tokensOf = (pattern: string): string[] => pattern.match(/([a-zA-Z])\1*|(?:'[^']*'|[^a-zA-Z'])+/g) ?? [];

/** The token for each field that is shown. */
export type Skeleton = (string | undefined)[];

export function skeletonOf(pattern: string): Skeleton {
  const skeleton: Skeleton = [];
  for (const token of tokensOf(pattern)) {
    const field = fieldOf(token);
    if (field !== undefined) skeleton[field] = token;
  }
  const hour = skeleton[Field.Hour];
  if (hour) skeleton[Field.Period] = /[hK]/.test(hour) ? (skeleton[Field.Period] ?? 'a') : undefined;
  if (skeleton[Field.Minute] && skeleton[Field.Fraction]) skeleton[Field.Second] ??= 's';
  return skeleton;
}

const isNumeric = (token: string): boolean =>
  'ydhHkKmsS'.includes(token[0]) || ('ML'.includes(token[0]) && token.length < 3);
const kinships: Record<string, number> = { L: 1, c: 2, b: 1, B: 3, K: 1, H: 10, k: 11, v: 2, O: 1 };

/** Places the forms of a field on a line, so that those which are alike are near. */
function position(token: string): number {
  const kin = 16 * (kinships[token[0]] ?? 0);
  if (isNumeric(token)) return 256 + kin + token.length;
  return (token.length === 5 ? -257 : token.length === 4 ? -260 : -259) - kin;
}

interface Candidate {
  pattern: string;
  skeleton: Skeleton;
  positions: number[];
  /** A bit for each field that it has. */
  fields: number;
  /** Whether CLDR lists it under its skeleton, and so means its widths. */
  listed: boolean;
}

interface Manner {
  /** What comes before a fraction of a second. */
  decimal: string;
  /** Whether the hour keeps the width that the locale gives it. */
  localHours: boolean;
}

const bitsOf = (skeleton: Skeleton): number =>
  skeleton.reduce((bits, token, field) => (token ? bits | (1 << field) : bits), 0);
const dateBits = (1 << Field.Period) - 1;
const appendKeys = ['Era', 'Year', 'Month', 'Day-Of-Week', 'Day', '', 'Hour', 'Minute', 'Second', '', 'Timezone'];
const nameKeys = ['era', 'year', 'month', 'weekday', 'day', 'dayperiod', 'hour', 'minute', 'second', 'second', 'zone'];

export class Patterns {
  readonly #candidates: Candidate[];

  constructor(
    readonly calendar: Data,
    readonly fieldName: (key: string) => string,
  ) {
    const found = new Map<string, Candidate>();
    const bases = new Set<string>();
    const add = (pattern: string, key?: string): void => {
      const skeleton = skeletonOf(key ?? pattern);
      const id = skeleton.join('');
      // Of the styles that differ only in the widths of their numbers, the longest stands for all.
      const base = skeleton.map((token) => (token && isNumeric(token) ? token[0] : token)).join('');
      if (key === undefined && bases.has(base)) return;
      bases.add(base);
      const positions = skeleton.map((token) => (token ? position(token) : 0));
      found.set(id, { pattern, skeleton, positions, fields: bitsOf(skeleton), listed: key !== undefined });
    };
    for (const letter of 'GyMEdaHmsSv') add(letter);
    for (const style of ['full', 'long', 'medium', 'short']) {
      add(this.styled('time', style));
      add(this.styled('date', style));
    }
    const { availableFormats } = calendar.dateTimeFormats;
    for (const key of Object.keys(availableFormats).sort())
      if (!/[-Qw]/.test(key)) add(availableFormats[key]._value ?? availableFormats[key], key);
    this.#candidates = [...found]
      .sort(([a], [b]) => a.charCodeAt(0) - b.charCodeAt(0))
      .map(([, candidate]) => candidate);
  }

  styled(kind: 'date' | 'time', style: string): string {
    const pattern = this.calendar[`${kind}Formats`][style];
    return pattern._value ?? pattern;
  }

  joined(date: string, time: string, style: string): string {
    return fillText(this.calendar['dateTimeFormats-atTime'].standard[style], time, date);
  }

  best(wanted: Skeleton, manner: Manner): string {
    const fields = bitsOf(wanted);
    const whole = this.#nearest(wanted, fields);
    if (whole.fields === fields) return adjusted(whole, wanted, manner);
    const [date, time] = [fields & dateBits, fields & ~dateBits].map(
      (half) => half && this.#assembled(wanted, half, manner),
    );
    if (!date || !time) return date || time || '';
    const month = wanted[Field.Month]?.length;
    return this.joined(
      date,
      time,
      month === 4 ? (wanted[Field.Weekday] ? 'full' : 'long') : month === 3 ? 'medium' : 'short',
    );
  }

  #nearest(wanted: Skeleton, fields: number): Candidate {
    const positions = Array.from(wanted, (token) => (token ? position(token) : 0));
    let best = this.#candidates[0];
    let least = Infinity;
    for (const candidate of this.#candidates) {
      if (candidate.fields & ~fields) continue;
      let distance = 0;
      for (let field = 0; field < positions.length; field++) {
        if (candidate.fields & (1 << field)) distance += Math.abs(candidate.positions[field] - positions[field]);
        else if (fields & (1 << field)) distance += 4096;
      }
      if (distance < least || (distance === least && candidate.fields < best.fields))
        [best, least] = [candidate, distance];
    }
    return best;
  }

  /** The nearest pattern, with the fields that it lacks put after it. */
  #assembled(wanted: Skeleton, fields: number, manner: Manner): string {
    const first = this.#nearest(wanted, fields);
    let pattern = adjusted(first, wanted, manner);
    let missing = fields & ~first.fields;
    while (missing !== 0) {
      if (missing & (1 << Field.Fraction) && fields & ~missing & (1 << Field.Second)) {
        const withFraction = (token: string): string =>
          token[0] === 's' ? token + manner.decimal + wanted[Field.Fraction] : token;
        pattern = tokensOf(pattern).map(withFraction).join('');
        missing &= ~(1 << Field.Fraction);
        continue;
      }
      const next = this.#nearest(wanted, missing);
      const field = 31 - Math.clz32(next.fields);
      const glue: string = this.calendar.dateTimeFormats.appendItems[appendKeys[field]] ?? '{0} ├{2}: {1}┤';
      pattern = fillText(
        glue,
        pattern,
        adjusted(next, wanted, manner),
        glue.includes('{2}') ? `'${this.fieldName(nameKeys[field])}'` : '',
      );
      missing &= ~next.fields;
    }
    return pattern;
  }
}

/** Gives the fields of a pattern the widths that were asked for. */
function adjusted({ pattern, skeleton, listed }: Candidate, wanted: Skeleton, manner: Manner): string {
  const adjust = (token: string): string => {
    const field = fieldOf(token);
    const asked = field === undefined ? undefined : wanted[field];
    if (field === undefined || asked === undefined) return token;
    const offered = skeleton[field] ?? token;
    const length = asked[0] === 'E' ? Math.max(asked.length, 3) : asked.length;
    const keepsWidth =
      (field === Field.Hour && manner.localHours) ||
      field === Field.Minute ||
      field === Field.Second ||
      (listed && (offered.length === length || isNumeric(token) !== isNumeric(offered)));
    const keepsLetter = field === Field.Hour || field === Field.Month || field === Field.Weekday;
    return (keepsLetter ? token[0] : asked[0]).repeat(keepsWidth ? token.length : length);
  };
  return tokensOf(pattern).map(adjust).join('');
}

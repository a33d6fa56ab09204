// Writes a range of dates, with what its two ends have in common said once.
import { type Data, fill, from, literal, type Part } from '../intl-locale';
import type { DateWriter } from './dates';
import { Field, fieldOf, type Skeleton, skeletonOf, tokensOf } from './skeleton';

function largestDifference(a: Date, b: Date): Field | undefined {
  const [first, second] = [a, b].map((clock) => {
    const [year, hour] = [clock.getUTCFullYear(), clock.getUTCHours()];
    const date = [year > 0, year, clock.getUTCMonth(), 0, clock.getUTCDate()];
    return [...date, hour < 12, hour, clock.getUTCMinutes(), clock.getUTCSeconds(), clock.getUTCMilliseconds()];
  });
  const field = first.findIndex((value, i) => value !== second[i]);
  return field < 0 ? undefined : field;
}

/** CLDR's letter for a token in the names of interval patterns. */
const plainLetter = (token: string): string => ({ L: 'M', c: 'E', K: 'h', k: 'H', z: 'v' })[token[0]] ?? token[0];

const unpadded = (skeleton: Skeleton): Skeleton => skeleton.map((token) => token?.replace(/^([Md])\1$/, '$1'));

/** The locale's pattern for two ends that show the same fields and differ first in `differing`. */
function intervalPattern(formats: Data, wanted: Skeleton, differing: Field): string | undefined {
  const shown = wanted.filter((token, field) => token && (field !== Field.Period || token[0] === 'B')) as string[];
  const distance = (key: string): number => {
    const offered = tokensOf(key);
    if (offered.length !== shown.length) return Infinity;
    return shown.reduce((sum, token) => {
      const match = offered.find((other) => other[0] === plainLetter(token));
      if (match === undefined) return Infinity;
      return (
        sum + (match[0] === 'M' && match.length > 2 !== token.length > 2 ? 256 : Math.abs(match.length - token.length))
      );
    }, 0);
  };
  const [[least, key]] = Object.keys(formats)
    .map((name): [number, string] => [distance(name), name])
    .sort(([a], [b]) => a - b || 0);
  if (least === Infinity) return undefined;
  const forms = formats[key];
  const hours = forms.h ?? forms.H;
  const pattern: string | undefined = [
    forms.G,
    forms.y,
    forms.M,
    undefined,
    forms.d,
    forms.B ?? forms.a ?? hours,
    hours,
    forms.m,
  ][differing];
  const offered = skeletonOf(key);
  const widen = (token: string): string => {
    const field = fieldOf(token);
    const asked = field === undefined ? undefined : wanted[field];
    if (field === undefined || asked === undefined || field === Field.Period || field === Field.Minute) return token;
    if (field === Field.Hour || field === Field.Zone) return asked[0].repeat(token.length);
    return token.length === offered[field]?.length && asked.length > token.length
      ? token[0].repeat(asked.length)
      : token;
  };
  return pattern && tokensOf(pattern).map(widen).join('');
}

/** Says which end each part belongs to. An end reaches from the first to the last of the fields that both have. */
function withSources(parts: Part[]): Part[] {
  const types = parts.map((part) => part.type);
  const twice = [...new Set(types)].filter(
    (type) => type !== 'literal' && types.indexOf(type) !== types.lastIndexOf(type),
  );
  const within = (i: number, places: number[]): boolean => i >= Math.min(...places) && i <= Math.max(...places);
  const [starts, ends] = [twice.map((type) => types.indexOf(type)), twice.map((type) => types.lastIndexOf(type))];
  return parts.map((part, i) => ({
    ...part,
    source: within(i, starts) ? 'startRange' : within(i, ends) ? 'endRange' : 'shared',
  }));
}

export function rangeParts(writer: DateWriter, start: number, end: number): Part[] {
  const shown = skeletonOf(writer.pattern);
  const differing = largestDifference(writer.clock(start), writer.clock(end));
  const finest = shown.findLastIndex((token, field) => token && field !== Field.Zone);
  if (differing === undefined || differing > (finest === Field.Weekday ? Field.Day : finest))
    return from('shared', writer.parts(start));

  const { dateTimeFormats } = writer.patterns.calendar;
  const formats = dateTimeFormats.intervalFormats;
  const twice = (skeleton: Skeleton): Part[] => {
    const pattern = writer.best(skeleton.join(''), true);
    return fill(formats.intervalFormatFallback, [writer.parts(start, pattern), writer.parts(end, pattern)]);
  };
  const once = (skeleton: Skeleton): Part[] | undefined => {
    const pattern = intervalPattern(formats, unpadded(skeleton), differing);
    if (pattern === undefined) return undefined;
    const tokens = tokensOf(pattern);
    const fields = tokens.map(fieldOf);
    const cut = fields.findIndex((field, i) => field !== undefined && fields.indexOf(field) < i);
    return cut < 0
      ? undefined
      : [...writer.parts(start, tokens.slice(0, cut).join('')), ...writer.parts(end, tokens.slice(cut).join(''))];
  };

  const date = shown.slice(0, Field.Period);
  const time = Array.from(shown, (token, field) => (field < Field.Period ? undefined : token));
  const [hasDate, hasTime] = [date.some(Boolean), time.some(Boolean)];
  if (differing >= Field.Period) {
    const merged = once(time);
    const times = merged ?? twice(time);
    if (!hasDate) return withSources(times);
    const day = writer.parts(start, writer.best((merged ? date : unpadded(date)).join('')));
    return withSources(fill(dateTimeFormats.medium, [times, day], (text) => [literal(text.replaceAll("'", ''))]));
  }
  // The ends must be told apart, so fields are added down to the one in which they differ.
  const extended = [...shown];
  for (const [field, token] of [
    [Field.Era, 'G'],
    [Field.Year, 'y'],
    [Field.Month, 'M'],
    [Field.Day, 'd'],
  ] as const) {
    if (field <= finest && (field >= differing || (!hasDate && field > Field.Era))) extended[field] ??= token;
  }
  return withSources((hasTime ? undefined : once(extended)) ?? twice(hasTime ? extended : shown));
}

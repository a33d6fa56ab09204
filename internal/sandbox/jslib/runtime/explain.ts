// Turns what a schema library found wrong into faults, which Go's schema package words for a model.
import { native } from './engine';

/** An issue of Standard Schema. The other fields are zod's, whose mini edition has no messages. */
export interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
  code?: string;
  expected?: unknown;
  values?: unknown[];
  options?: unknown[];
  keys?: string[];
  origin?: string;
  minimum?: unknown;
  maximum?: unknown;
  inclusive?: boolean;
  divisor?: number;
  format?: string;
  pattern?: string;
  /** The issues of each branch of a union, in zod 4 and in zod 3. */
  errors?: Issue[][];
  unionErrors?: { issues: Issue[] }[];
}

/** Go's `schema.Fault`. */
export type Fault = { path: string; message?: string; expected?: string; got?: string };

const mostIssues = 20;
const longestPart = 400;

const typePhrases: Record<string, string> = {
  date: 'a date in ISO 8601, such as "2024-02-29T12:00:00Z"',
  bigint: 'an integer, or a string of digits',
  int: 'an integer',
  set: 'an array',
  tuple: 'an array',
  record: 'an object',
  map: 'an object or a list of pairs, as the schema shows',
  null: 'null',
  never: 'no value',
  nonoptional: 'a value',
};
const units: Record<string, string> = { string: ' characters', array: ' items', set: ' items' };

const keysOf = ({ path = [] }: Issue): PropertyKey[] =>
  path.map((part) => (typeof part === 'object' ? part.key : part));

const clip = (text: string, limit = longestPart): string =>
  text.length > limit ? `${text.slice(0, limit / 2)}…${text.slice(-limit / 2)}`.replace(/\p{Cs}/gu, '') : text;

function shown(value: unknown): string {
  if (Object(value) === value) return Array.isArray(value) ? 'an array' : 'an object';
  return typeof value === 'string' ? JSON.stringify(clip(value, 60)) : String(value);
}

const choicesOf = (issue: Issue): unknown[] | undefined =>
  issue.code === 'invalid_literal' ? [issue.expected] : (issue.values ?? issue.options);

function expectation(issue: Issue): string | undefined {
  const choices = choicesOf(issue);
  if (choices?.length) return `${choices.length > 1 ? 'one of ' : ''}${choices.slice(0, 50).map(shown).join(', ')}`;
  const unit = units[issue.origin ?? ''] ?? '';
  switch (issue.code) {
    case 'invalid_type': {
      const type = String(issue.expected);
      return typePhrases[type] ?? (/^\w+$/.test(type) ? `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}` : type);
    }
    case 'too_small':
      return `${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${unit}`;
    case 'too_big':
      return `${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${unit}`;
    case 'not_multiple_of':
      return `a multiple of ${issue.divisor}`;
    case 'invalid_format':
      return issue.format === 'regex' ? `a string that matches ${issue.pattern}` : `the format ${issue.format}`;
    case 'unrecognized_keys':
      return `no field named ${issue.keys?.slice(0, mostIssues).join(', ')}`;
    default:
      return undefined;
  }
}

/** The messages that zod gives by itself where `expectation` says more. An author's own message is kept. */
const isDefaultMessage = (message: string): boolean =>
  /^(Invalid input(: expected .*)?|Required|Too (small|big): expected (string|array|number) .*|Expected .*, received .*|Invalid (option:|enum value|literal value|discriminator value).*)$/.test(
    message,
  );

/** The faults for one issue. `base` leads to the union that it is in, where its own path starts there. */
function faultsOf(issue: Issue, base: PropertyKey[], input: unknown): Fault[] {
  const path = [...base, ...keysOf(issue)];
  let expected = expectation(issue);
  const branches = issue.errors ?? issue.unionErrors?.map((error) => error.issues);
  if (branches?.length && isDefaultMessage(issue.message)) {
    const inner = issue.errors ? path : base;
    const isOwn = (one: Issue): boolean => inner.length + keysOf(one).length === path.length;
    const isOtherType = (one: Issue): boolean => isOwn(one) && (one.code === 'invalid_type' || !!choicesOf(one));
    // A wrong constant is what tells the branches of a union apart.
    const distance = (issues: Issue[]): number =>
      issues.reduce((sum, one) => sum + (choicesOf(one)?.length === 1 ? 1000 : 1), 0);
    const near = branches.filter((issues) => !issues.some(isOtherType));
    if (near.length > 0) {
      const best = near.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      return best.slice(0, mostIssues + 1).flatMap((one) => faultsOf(one, inner, input));
    }
    expected = [...new Set(branches.flatMap((issues) => issues.filter(isOtherType).map(expectation)))].join(' or ');
  }
  const field = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  const at = clip(field.replace(/^\./, ''), 200);
  if (!expected || !isDefaultMessage(issue.message)) return [{ path: at, message: clip(String(issue.message)) }];
  const value = path.reduce<unknown>(
    (holder, key) =>
      holder instanceof Map ? holder.get(key) : holder instanceof Set ? holder : (holder as never)?.[key],
    input,
  );
  return [{ path: at, expected: clip(expected), got: value === undefined ? '' : clip(shown(value)) }];
}

/** Names each wrong field of `input`, and what it expects. */
export function explain(issues: readonly Issue[], input: unknown): string {
  const faults = issues.slice(0, mostIssues).flatMap((issue) => faultsOf(issue, [], input));
  const more = Math.max(issues.length - mostIssues, 0);
  return native<(faults: string, more: number) => string>('schema.explain')(JSON.stringify(faults), more);
}

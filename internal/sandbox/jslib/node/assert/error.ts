import { show } from '../misuse';

export interface Details {
  message?: string;
  actual?: unknown;
  expected?: unknown;
  operator: string;
}

const inFull = (value: unknown): string =>
  show(value, { compact: false, customInspect: false, depth: 1000, maxArrayLength: null, sorted: true });

/** Marks the lines between the first and the last that differ. */
function difference(actual: string, expected: string): string {
  const [a, b] = [actual.split('\n'), expected.split('\n')];
  if (
    a.length === 1 &&
    b.length === 1 &&
    actual.length + expected.length - 2 * Number(actual[0] === "'") - 2 * Number(expected[0] === "'") <= 12
  ) {
    return `\n${actual} !== ${expected}\n`;
  }
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const marked = (mark: string, lines: string[]): string => lines.map((line) => `${mark} ${line}\n`).join('');
  const changed = marked('+', a.slice(head, a.length - tail)) + marked('-', b.slice(head, b.length - tail));
  return `+ actual - expected\n\n${marked(' ', a.slice(0, head))}${changed}${marked(' ', a.slice(a.length - tail))}`;
}

function explain(details: Details): string {
  const [actual, expected] = [inFull(details.actual), inFull(details.expected)];
  const after = `${actual.length > 5 ? '\n\n' : ' '}${actual}${actual.includes('\n') ? '\n' : ''}`;
  switch (details.operator) {
    case 'strictEqual':
      if (actual === expected) return `Values have same structure but are not reference-equal:\n\n${actual}\n`;
      return `Expected values to be strictly equal:\n${difference(actual, expected)}`;
    case 'deepStrictEqual':
      return `Expected values to be strictly deep-equal:\n${difference(actual, expected)}`;
    case 'deepEqual':
      return `Expected values to be loosely deep-equal:\n\n${actual}\n\nshould loosely deep-equal\n\n${expected}`;
    case 'notStrictEqual':
      return `Expected "actual" to be strictly unequal to:${after}`;
    case 'notDeepStrictEqual':
      return `Expected "actual" not to be strictly deep-equal to:${after}`;
    case 'notDeepEqual':
      return `Expected "actual" not to be loosely deep-equal to:\n\n${actual}`;
    default:
      return `${actual} ${details.operator} ${expected}`;
  }
}

export class AssertionError extends Error {
  constructor(details: Details) {
    super(details.message ?? explain(details));
    const { message, actual, expected, operator } = details;
    Object.defineProperty(this, 'name', { value: 'AssertionError', writable: true, configurable: true });
    Object.assign(this, { generatedMessage: !message, code: 'ERR_ASSERTION', actual, expected, operator });
  }
}

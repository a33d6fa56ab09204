// @engine embedded
// @module node:assert
import { link } from '../runtime';
import { AssertionError, type Details } from './assert/error';
import { checkType, invalidType, notSupported, show } from './misuse';

type Message = string | Error | undefined;
type Test = (actual: unknown, expected: unknown) => boolean;

const deep = () => link<typeof import('./deep-equal')>('node/deep-equal');

/** Throws the author's message if there is one, and else the one in `details` or one made from them. */
function raise(message: Message, details: Details): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ ...details, message: message ?? details.message });
  throw Object.assign(error, { generatedMessage: message == null });
}

function ok(actual: unknown, message?: Message): void {
  if (actual) return;
  raise(message, { actual, expected: true, operator: '==', message: 'The expression evaluated to a falsy value' });
}

function comparison(operator: string, test: Test, wanted: boolean) {
  return (actual: unknown, expected: unknown, message?: Message): void => {
    if (test(actual, expected) !== wanted) raise(message, { actual, expected, operator });
  };
}

// biome-ignore lint/suspicious/noDoubleEquals: this is the loose comparison
const loosely: Test = (a, b) => a == b || Object.is(a, b);
const deeply: Test = (a, b) => deep().isDeepEqual(a, b);
const exactly: Test = (a, b) => deep().isDeepStrictEqual(a, b);

function mismatch(text: unknown, pattern: RegExp, wanted: boolean): string {
  const verdict = wanted ? 'did not match' : 'was expected to not match';
  return `The input ${verdict} the regular expression ${pattern}. Input:\n\n${show(text)}\n`;
}

function matcher(operator: string, wanted: boolean) {
  return (actual: string, expected: RegExp, message?: Message): void => {
    if (!(expected instanceof RegExp)) throw invalidType('regexp', 'an instance of RegExp', expected);
    if (typeof actual === 'string' && expected.test(actual) === wanted) return;
    raise(message, { actual, expected, operator, message: mismatch(actual, expected, wanted) });
  };
}

/** Says how a thrown value differs from what was expected: a class, a test, a pattern or a sample. */
function complaint(thrown: unknown, expected: unknown): string | undefined {
  if (expected == null) return undefined;
  if (expected instanceof RegExp)
    return expected.test(String(thrown)) ? undefined : mismatch(String(thrown), expected, true);
  if (typeof expected === 'function') {
    if (expected.prototype !== undefined && thrown instanceof expected) return undefined;
    if (expected === Error || expected.prototype instanceof Error) {
      const received =
        thrown instanceof Error
          ? `"${thrown.constructor.name}"\n\nError message:\n\n${thrown.message}`
          : `"${show(thrown)}"`;
      return `The error is expected to be an instance of "${expected.name}". Received ${received}`;
    }
    const verdict = expected(thrown);
    if (verdict === true) return undefined;
    return `The validation function is expected to return "true". Received ${show(verdict)}\n\nCaught error:\n\n${thrown}`;
  }
  for (const key of [...Object.keys(expected), ...(expected instanceof Error ? ['name', 'message'] : [])]) {
    const [found, wanted] = [Object(thrown)[key], Object(expected)[key]];
    if (wanted instanceof RegExp && typeof found === 'string' ? wanted.test(found) : exactly(found, wanted)) continue;
    return `The error's ${key} is expected to be ${show(wanted)}. Received ${show(found)}`;
  }
  return undefined;
}

/** Holds what was thrown, if anything was. */
type Outcome = [thrown?: unknown];
type Judge = (outcome: Outcome, operator: string, kind: string, expected: unknown, message: Message) => void;

const mustFail: Judge = (outcome, operator, kind, expected, message) => {
  const [actual] = outcome;
  if (outcome.length === 0) {
    const { name } = Object(expected);
    const missing = `Missing expected ${kind}${name ? ` (${name})` : ''}${message ? `: ${message}` : '.'}`;
    raise(missing, { expected, operator });
  }
  const problem = complaint(actual, expected);
  if (problem !== undefined) raise(message, { actual, expected, operator, message: problem });
};

const mustNotFail: Judge = (outcome, operator, kind, expected, message) => {
  const [actual] = outcome;
  if (outcome.length === 0) return;
  if (complaint(actual, expected) !== undefined) throw actual;
  const unwanted = `Got unwanted ${kind}${message ? `: ${message}` : '.'}\nActual message: "${Object(actual).message}"`;
  raise(unwanted, { actual, expected, operator });
};

/** The expectation may be left out, and the message stand in its place. */
const expectation = ([first, second]: unknown[]) =>
  (typeof first === 'string' ? [undefined, first] : [first, second]) as [unknown, Message];

function ofCall(operator: string, judge: Judge) {
  return (action: () => unknown, ...rest: unknown[]): void => {
    checkType(action, 'fn', 'function');
    const outcome: Outcome = [];
    try {
      action();
    } catch (thrown) {
      outcome.push(thrown);
    }
    judge(outcome, operator, 'exception', ...expectation(rest));
  };
}

function ofPromise(operator: string, judge: Judge) {
  return async (action: Promise<unknown> | (() => Promise<unknown>), ...rest: unknown[]): Promise<void> => {
    const promise = typeof action === 'function' ? action() : action;
    if (typeof promise?.then !== 'function') {
      throw invalidType('promiseFn', 'of type function or an instance of Promise', promise);
    }
    const outcome: Outcome = [];
    await promise.then(undefined, (thrown) => outcome.push(thrown));
    judge(outcome, operator, 'rejection', ...expectation(rest));
  };
}

const members = {
  AssertionError,
  ok,
  fail: (message?: Message): never => raise(message, { operator: 'fail', message: 'Failed' }),
  equal: comparison('==', loosely, true),
  notEqual: comparison('!=', loosely, false),
  strictEqual: comparison('strictEqual', Object.is, true),
  notStrictEqual: comparison('notStrictEqual', Object.is, false),
  deepEqual: comparison('deepEqual', deeply, true),
  notDeepEqual: comparison('notDeepEqual', deeply, false),
  deepStrictEqual: comparison('deepStrictEqual', exactly, true),
  notDeepStrictEqual: comparison('notDeepStrictEqual', exactly, false),
  partialDeepStrictEqual: notSupported('node:assert.partialDeepStrictEqual'),
  match: matcher('match', true),
  doesNotMatch: matcher('doesNotMatch', false),
  throws: ofCall('throws', mustFail),
  doesNotThrow: ofCall('doesNotThrow', mustNotFail),
  rejects: ofPromise('rejects', mustFail),
  doesNotReject: ofPromise('doesNotReject', mustNotFail),
  ifError(actual: unknown): void {
    if (actual == null) return;
    const message = `ifError got unwanted exception: ${Object(actual).message || show(actual)}`;
    raise(message, { actual, expected: null, operator: 'ifError' });
  },
};

export const strict = Object.assign(ok.bind(undefined), members, {
  equal: members.strictEqual,
  notEqual: members.notStrictEqual,
  deepEqual: members.deepStrictEqual,
  notDeepEqual: members.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export default Object.assign(ok, members, { strict });

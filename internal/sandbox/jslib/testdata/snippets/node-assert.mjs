import assert from 'node:assert';
import strict from 'node:assert/strict';

const outcome = (action) => {
  try {
    return action() ?? null;
  } catch ({ name, code, message }) {
    return `${name} ${code}: ${message}`;
  }
};

const fail = () => {
  throw Object.assign(new RangeError('too far'), { code: 'FAR' });
};

export const messages = () =>
  [
    () => assert(0, 'mine'),
    () => assert.ok(0, new TypeError('own')),
    () => assert.fail(),
    () => assert.equal(1, '1'),
    () => assert.equal(1, 2),
    () => strict.equal(1, '1'),
    () => strict.notEqual(1, 1),
    () => strict.deepEqual({ a: 1, b: 2 }, { a: 1, b: 3 }),
    () => assert.deepEqual([1], ['1']),
    () => assert.deepEqual([1], [2]),
    () => assert.notDeepStrictEqual({ a: 1 }, { a: 1 }),
    () => assert.match('a', /b/),
    () => assert.doesNotMatch('a', /a/),
    () => assert.ifError(new Error('x')),
    () => assert.ifError(null),
    () => assert.throws(() => {}),
    () => assert.throws(() => {}, TypeError, 'why'),
    () => assert.throws(fail, TypeError),
    () => assert.throws(fail, /near/),
    () => assert.doesNotThrow(fail),
    () => assert.doesNotThrow(fail, TypeError),
  ].map(outcome);

export const expectations = () =>
  [
    RangeError,
    Error,
    /far/,
    { code: 'FAR', message: /too/ },
    { code: 'NEAR' },
    (error) => error.code === 'FAR',
    () => false,
    new RangeError('too far'),
  ].map((expected) => outcome(() => assert.throws(fail, expected)) === null);

export function fields() {
  try {
    strict.equal(1, 2);
  } catch (error) {
    return [
      error instanceof assert.AssertionError,
      error.actual,
      error.expected,
      error.operator,
      error.generatedMessage,
      assert.strict === strict,
    ];
  }
}

export const promises = () =>
  Promise.all(
    [
      assert.rejects(async () => fail(), RangeError),
      assert.rejects(Promise.resolve()),
      assert.doesNotReject(async () => fail()),
    ].map((work) =>
      work.then(
        () => null,
        (error) => error.message,
      ),
    ),
  );

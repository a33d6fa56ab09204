import {
  ASYMMETRIC_MATCHERS_OBJECT,
  addCustomEqualityTesters,
  ChaiStyleAssertions,
  chai,
  customMatchers,
  type ExpectStatic,
  GLOBAL_EXPECT,
  getState,
  JestAsymmetricMatchers,
  JestChaiExpect,
  JestExtend,
  type MatcherState,
  setState,
} from '@vitest/expect';
import { getCurrentTest, type Test } from '@vitest/runner';
import { unsupported } from './unsupported';
import { type Patience, waitFor } from './wait';

for (const plugin of [JestExtend, JestChaiExpect, ChaiStyleAssertions, JestAsymmetricMatchers]) chai.use(plugin);

for (const kind of ['Snapshot', 'InlineSnapshot', 'FileSnapshot']) {
  for (const name of [`toMatch${kind}`, `toThrowErrorMatching${kind}`]) {
    chai.Assertion.addMethod(name, unsupported(name, 'Compare with toEqual, or record calls with --record'));
  }
}

type Matchers = Record<string, (...args: unknown[]) => unknown>;

/** What the plugins add to chai for a runner's use. */
interface Assertion {
  withTest(test: Test): Assertion;
  withContext(flags: object): Assertion;
  not: Assertion;
}

/** Gives matchers that try again until they pass. */
function polling(attempt: () => Promise<{ assertion: Assertion }>, patience?: Patience, negated = false): object {
  return new Proxy(Object.create(null), {
    get(_, name: string) {
      if (name === 'not') return polling(attempt, patience, !negated);
      return (...args: unknown[]) =>
        waitFor(async () => {
          const { assertion } = await attempt();
          ((negated ? assertion.not : assertion) as unknown as Matchers)[name](...args);
        }, patience);
    },
  });
}

/** Makes an `expect` that counts its own assertions. Without a test, it serves whichever is running. */
export function createExpect(own?: Test): ExpectStatic {
  const assert = (value: unknown, message?: string): Assertion => {
    setState({ assertionCalls: getState(made).assertionCalls + 1 }, made);
    const assertion = chai.expect(value, message) as unknown as Assertion;
    const test = own ?? getCurrentTest();
    return test ? assertion.withTest(test) : assertion;
  };
  const made = assert as unknown as ExpectStatic;
  Object.assign(made, chai.expect, Reflect.get(globalThis, ASYMMETRIC_MATCHERS_OBJECT), {
    assert: chai.assert,
    getState: () => getState(made),
    setState: (state: Partial<MatcherState>) => setState(state, made),
    extend: (matchers: object) => (chai.expect as unknown as Matchers).extend(made, matchers),
    addEqualityTesters: addCustomEqualityTesters,
    soft: (value: unknown, message?: string) => assert(value, message).withContext({ soft: true }),
    poll: (read: () => unknown, patience?: Patience) =>
      polling(async () => ({ assertion: assert(await read()) }), patience),
    unreachable: (what?: string) => chai.assert.fail(`expected ${what ? `"${what}" ` : ''}not to be reached`),
    assertions: (count: number) => promised.set(made, { count, place: new Error() }),
    hasAssertions: () => promised.set(made, { place: new Error() }),
  });
  resetCount(made, own);
  made.extend(customMatchers);
  return made;
}

const promised = new WeakMap<ExpectStatic, { count?: number; place: Error }>();

export function resetCount(counter: ExpectStatic, test?: Test): void {
  promised.delete(counter);
  setState({ assertionCalls: 0, currentTestName: test?.fullTestName }, counter);
}

/** Holds a test to its `expect.assertions` or `expect.hasAssertions`. */
export function checkCount(counter: ExpectStatic, made: number): void {
  const promise = promised.get(counter);
  if (promise === undefined || (promise.count === undefined ? made > 0 : made === promise.count)) return;
  promise.place.message = `expected ${promise.count ?? 'some'} assertions, but ${made} were made`;
  throw promise.place;
}

export const expect = createExpect();
Object.defineProperty(globalThis, GLOBAL_EXPECT, { value: expect, writable: true, configurable: true });

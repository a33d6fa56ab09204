// @module vitest
// Vitest's own runner, matchers and spies, joined to the host as Vitest joins them to Node.
import { chai } from '@vitest/expect';
import * as runner from '@vitest/runner';
import { expect } from './vitest/expect';
import { hoist, mockOf, prepareMock } from './vitest/mocks';
import { unsupported } from './vitest/unsupported';
import { vi } from './vitest/vi';

export { askHost, step } from './vitest/run';

const { describe, suite, it, test, beforeAll, beforeEach, afterAll, afterEach } = runner;
const { aroundAll, aroundEach, onTestFailed, onTestFinished } = runner;

// Vitest finds the fixtures that a test wants in its source text, which the engine does not keep.
test.extend = it.extend = unsupported('test.extend', 'Set things up in beforeEach');

/** Types are erased before a test runs, so every claim about one holds. */
const erased: () => unknown = new Proxy(() => erased, { get: (_, key) => (key === 'then' ? undefined : erased) });

const api = {
  ...{ describe, suite, it, test, expect, vi, vitest: vi, chai, assert: chai.assert },
  ...{ beforeAll, beforeEach, afterAll, afterEach, aroundAll, aroundEach, onTestFailed, onTestFinished },
  ...{ expectTypeOf: erased, assertType: erased },
};

export default Object.defineProperty(api, '__mocks', { value: { hoist, mockOf, prepareMock } });

import { clearAllMocks, fn, isMockFunction, resetAllMocks, restoreAllMocks, spyOn } from '@vitest/spy';
import { clockActions, clockQueries } from './clock';
import { hoistedOnly, importActual, misplacedMock } from './mocks';
import { unsupported } from './unsupported';
import { waitFor, waitUntil } from './wait';

/** The runner reads these as each test is declared. */
export const timeouts = { testTimeout: 5000, hookTimeout: 10_000 };
const defaultTimeouts = { ...timeouts };

/** Replaces properties of an object, and can put them all back. */
function stubs(target: object) {
  const originals = new Map<PropertyKey, PropertyDescriptor | undefined>();
  const put = (name: PropertyKey, property?: PropertyDescriptor): void => {
    if (property) Object.defineProperty(target, name, property);
    else Reflect.deleteProperty(target, name);
  };
  return {
    stub(name: PropertyKey, value: unknown, remove = false): void {
      if (!originals.has(name)) originals.set(name, Object.getOwnPropertyDescriptor(target, name));
      put(name, remove ? undefined : { value, writable: true, configurable: true, enumerable: true });
    },
    restore(): void {
      for (const [name, property] of originals) put(name, property);
      originals.clear();
    },
  };
}

const globals = stubs(globalThis);
const variables = stubs(process.env);

const actions: Record<string, (...args: never[]) => unknown> = {
  ...clockActions,
  ...{ clearAllMocks, resetAllMocks, restoreAllMocks },
  stubGlobal: (name: PropertyKey, value: unknown) => globals.stub(name, value),
  stubEnv: (name: string, value?: string) => variables.stub(name, value, value === undefined),
  unstubAllGlobals: globals.restore,
  unstubAllEnvs: variables.restore,
  setConfig(config: Partial<typeof timeouts>): void {
    timeouts.testTimeout = config.testTimeout ?? timeouts.testTimeout;
    timeouts.hookTimeout = config.hookTimeout ?? timeouts.hookTimeout;
  },
  resetConfig: () => Object.assign(timeouts, defaultTimeouts),
};

export const vi: Record<string, unknown> = {
  ...{ fn, spyOn, isMockFunction, waitFor, waitUntil, importActual },
  ...clockQueries,
  ...hoistedOnly,
  mock: misplacedMock,
  mocked: (value: unknown) => value,
  hoisted: (factory: () => unknown) => factory(),
};

for (const [name, action] of Object.entries(actions)) {
  vi[name] = (...args: never[]) => {
    const result = action(...args);
    return result instanceof Promise ? result.then(() => vi) : vi;
  };
}

for (const name of ['doMock', 'unmock', 'doUnmock', 'importMock', 'mockObject', 'resetModules']) {
  vi[name] = unsupported(`vi.${name}`, 'A module is loaded once for each test file: use vi.mock with a factory');
}

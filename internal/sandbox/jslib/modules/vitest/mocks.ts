// The running half of vi.mock. The bundler's mocks.go writes the code that calls these.
import { unsupported } from './unsupported';

type Factory = (importOriginal: () => Promise<unknown>) => unknown;
type Statement = (vi: object) => Promise<void>;

const factories = new Map<string, Factory>();
const made = new Map<string, object>();
let originals: Record<string, () => Promise<unknown>> = {};

export async function importActual(path: string): Promise<unknown> {
  if (Object.hasOwn(originals, path)) return originals[path]();
  return unsupported(`vi.importActual of ${path}`, 'Call it in the test file, with the path written out')();
}

export const misplacedMock = unsupported(
  'This use of vi.mock',
  'Write it as a statement at the top level of the test file, with the path written out',
);

function mock(path: string, factory?: Factory): void {
  if (typeof factory !== 'function') {
    unsupported('vi.mock without a factory', `Write vi.mock('${path}', () => ({ name: vi.fn() }))`)();
  }
  factories.set(path, factory as Factory);
}

/** Runs a test file's `vi.mock` and `vi.hoisted` statements, before its imports. */
export async function hoist(vi: object, statements: Statement[], loaders: typeof originals): Promise<void> {
  originals = loaders;
  for (const statement of statements) await statement(vi);
}

/** What a hoisted `vi.mock` is turned into. */
export const hoistedOnly = { __mock: mock };

/** Runs a factory, when its module is first imported. */
export async function prepareMock(path: string): Promise<void> {
  const exports = await factories.get(path)?.(() => importActual(path));
  if (typeof exports !== 'object' || exports === null) {
    throw new TypeError(`The factory of vi.mock('${path}') must return an object, such as { default: … }`);
  }
  made.set(path, exports);
}

export const mockOf = (path: string): object | undefined => made.get(path);

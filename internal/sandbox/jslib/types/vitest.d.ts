// The part of Vitest that toolrack test runs. Vitest's own types take over where the package is installed.

// biome-ignore lint/suspicious/noExplicitAny: a mock or an asymmetric matcher stands in for a value of any type
type Anything = any;
type Procedure = (...args: Anything[]) => Anything;
type Patience = number | { timeout?: number; interval?: number };

export interface TestContext {
  expect: ExpectStatic;
  task: { name: string };
  /** Aborts when the test's time is up. */
  signal: AbortSignal;
  skip(note?: string): never;
  skip(condition: boolean, note?: string): void;
  onTestFinished: typeof onTestFinished;
  onTestFailed: typeof onTestFailed;
}

export interface TestOptions extends Partial<Record<Modifier, boolean>> {
  timeout?: number;
  retry?: number;
  repeats?: number;
}

type Modifier = 'skip' | 'only' | 'todo' | 'concurrent' | 'sequential' | 'fails';

interface Declare<Args extends readonly unknown[]> {
  (name: string | Procedure, body?: (...args: Args) => unknown, timeout?: number): void;
  (name: string | Procedure, options: TestOptions, body?: (...args: Args) => unknown): void;
}

interface Collector<Args extends unknown[]> extends Declare<Args>, Record<Modifier, Collector<Args>> {
  each<Row extends readonly unknown[] | [unknown]>(rows: readonly Row[]): Declare<Row>;
  each<Row>(rows: readonly Row[]): Declare<[Row]>;
  each(table: TemplateStringsArray, ...cells: unknown[]): Declare<[Anything]>;
  for<Row>(rows: readonly Row[]): Declare<[Row, ...Args]>;
  skipIf(condition: unknown): Collector<Args>;
  runIf(condition: unknown): Collector<Args>;
}

export const describe: Collector<[]>;
export const suite: Collector<[]>;
export const test: Collector<[TestContext]>;
export const it: Collector<[TestContext]>;

type Hook<Args extends unknown[]> = (body: (...args: Args) => unknown, timeout?: number) => void;

export const beforeAll: Hook<[]>;
export const afterAll: Hook<[]>;
export const aroundAll: Hook<[run: () => Promise<void>]>;
export const beforeEach: Hook<[TestContext]>;
export const afterEach: Hook<[TestContext]>;
export const aroundEach: Hook<[run: () => Promise<void>, TestContext]>;
export const onTestFinished: Hook<[TestContext]>;
export const onTestFailed: Hook<[TestContext]>;

type Bare =
  | `toBe${'Defined' | 'Undefined' | 'Null' | 'Nullable' | 'NaN' | 'Truthy' | 'Falsy'}`
  | `toHave${'BeenCalled' | 'BeenCalledOnce' | 'Returned' | 'Resolved'}`
  | 'toBeCalled';
type OfValue =
  | `to${'Be' | 'Equal' | 'StrictEqual' | 'Contain' | 'ContainEqual' | 'MatchObject'}`
  | `toHave${'' | 'Last'}${'Returned' | 'Resolved'}With`;
type OfNumber =
  | `toBe${'Greater' | 'Less'}Than${'' | 'OrEqual'}`
  | `toHave${'Length' | 'BeenCalledTimes' | 'ReturnedTimes' | 'ResolvedTimes'}`
  | 'toBeCalledTimes';
type OfArguments = `toHaveBeen${'Called' | 'LastCalled' | 'CalledExactlyOnce'}With` | 'toBeCalledWith';
type OfNth = `toHave${'BeenNthCalled' | 'NthReturned' | 'NthResolved'}With`;

export interface Matchers<Done>
  extends Record<Bare, () => Done>,
    Record<OfValue, (expected: unknown) => Done>,
    Record<OfNumber, (expected: number | bigint) => Done>,
    Record<OfArguments, (...args: unknown[]) => Done>,
    Record<OfNth, (nth: number, ...args: unknown[]) => Done>,
    Record<`toHaveBeenCalled${'Before' | 'After'}`, (other: Procedure) => Done>,
    Record<'toThrow' | 'toThrowError', (expected?: unknown) => Done> {
  not: Matchers<Done>;
  toBeCloseTo(expected: number, digits?: number): Done;
  toBeInstanceOf(kind: abstract new (...args: never[]) => unknown): Done;
  toBeOneOf(choices: unknown[]): Done;
  toBeTypeOf(type: string): Done;
  toHaveProperty(path: string | (string | number)[], value?: unknown): Done;
  toMatch(expected: string | RegExp): Done;
  toSatisfy(holds: (value: Anything) => boolean): Done;
}

export interface Assertion extends Matchers<void> {
  resolves: Matchers<Promise<void>>;
  rejects: Matchers<Promise<void>>;
  /** Chai's assertions. */
  to: Anything;
}

interface AsymmetricMatchers {
  arrayContaining(items: unknown[]): Anything;
  objectContaining(fields: object): Anything;
  stringContaining(part: string): Anything;
  stringMatching(pattern: string | RegExp): Anything;
  closeTo(expected: number, digits?: number): Anything;
  schemaMatching(schema: object): Anything;
}

export interface ExpectStatic extends AsymmetricMatchers {
  (value: unknown, message?: string): Assertion;
  /** Fails the test and goes on. */
  soft(value: unknown, message?: string): Assertion;
  poll(read: () => unknown, patience?: Exclude<Patience, number>): Matchers<Promise<void>>;
  not: AsymmetricMatchers;
  any(kind: unknown): Anything;
  anything(): Anything;
  assertions(count: number): void;
  hasAssertions(): void;
  unreachable(message?: string): never;
  extend(matchers: Record<string, (...args: Anything[]) => { pass: boolean; message(): string }>): void;
}

export const expect: ExpectStatic;
export const assert: Anything;
export const expectTypeOf: <_Type>(value?: unknown) => Anything;

type Twice<Name extends string> = Name | `${Name}Once`;

export interface MockInstance<F extends Procedure = Procedure>
  extends Record<Twice<'mockImplementation'>, (body: F) => Mock<F>>,
    Record<Twice<'mockReturnValue'>, (value: ReturnType<F>) => Mock<F>>,
    Record<Twice<'mockResolvedValue'>, (value: Awaited<ReturnType<F>>) => Mock<F>>,
    Record<Twice<'mockRejectedValue'>, (error: unknown) => Mock<F>>,
    Record<`mock${'Clear' | 'Reset' | 'Restore' | 'ReturnThis'}`, () => Mock<F>> {
  mockName(name: string): Mock<F>;
  mock: {
    calls: Parameters<F>[];
    lastCall: Parameters<F> | undefined;
    results: { type: 'return' | 'throw' | 'incomplete'; value: Anything }[];
    instances: Anything[];
    contexts: Anything[];
  };
}

export type Mock<F extends Procedure = Procedure> = F & MockInstance<F>;
export type Mocked<T> = T extends Procedure ? Mock<T> : { [Key in keyof T]: Mocked<T[Key]> };

type TimerRun = 'runAllTimers' | 'runOnlyPendingTimers' | 'advanceTimersToNextTimer';
type Reset = `${'clear' | 'reset' | 'restore'}AllMocks` | `unstubAll${'Globals' | 'Envs'}` | 'resetConfig';

export interface Vi
  extends Record<TimerRun | Reset | 'useRealTimers' | 'clearAllTimers' | 'runAllTicks', () => Vi>,
    Record<`${TimerRun}Async`, () => Promise<Vi>> {
  fn<F extends Procedure = Procedure>(body?: F): Mock<F>;
  spyOn<T, Key extends keyof T>(object: T, method: Key): Mock<Extract<T[Key], Procedure>>;
  spyOn<T>(object: T, property: keyof T, accessor: 'get' | 'set'): Mock;
  isMockFunction(value: unknown): value is Mock;
  mocked<T>(value: T, deep?: unknown): Mocked<T>;
  /** Replaces a module for this file and what it imports. It stands at the top level, and runs before the imports. */
  mock<T = object>(path: string | Promise<T>, factory: (importOriginal: <M = T>() => Promise<M>) => unknown): void;
  hoisted<T>(factory: () => T): T;
  importActual<T = Record<string, unknown>>(path: string): Promise<T>;
  stubGlobal(name: PropertyKey, value: unknown): Vi;
  stubEnv(name: string, value: string | undefined): Vi;
  useFakeTimers(config?: { now?: number | Date; toFake?: string[]; shouldAdvanceTime?: boolean }): Vi;
  isFakeTimers(): boolean;
  setSystemTime(time: number | string | Date): Vi;
  getMockedSystemTime(): Date | null;
  getRealSystemTime(): number;
  getTimerCount(): number;
  advanceTimersByTime(milliseconds: number): Vi;
  advanceTimersByTimeAsync(milliseconds: number): Promise<Vi>;
  waitFor<T>(attempt: () => T | Promise<T>, patience?: Patience): Promise<T>;
  waitUntil<T>(attempt: () => T | Promise<T>, patience?: Patience): Promise<NonNullable<T>>;
  setConfig(config: { testTimeout?: number; hookTimeout?: number }): void;
}

export const vi: Vi;

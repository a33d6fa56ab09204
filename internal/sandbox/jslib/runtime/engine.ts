/** What the worker's Go side offers. Nothing else leads out of the engine. */
interface Engine {
  /** Shared with Go: the call that is running, and whether `idle` must run when the microtasks are done. */
  cells: ArrayBuffer;
  send(kind: Kind, id: number, call: number, head: string, body?: Body): void;
  /** Sends a request and stops the engine until its reply comes. */
  wait(id: number, call: number, head: string, body?: Body): [ok: boolean, head: string, body: Uint8Array];
  /** Returns the function that a unit of this library was compiled to. */
  link(unit: string): Unit;
  /** Has `timer` run in so many milliseconds. A negative time takes that back. */
  wake(milliseconds: number): void;
  /** Milliseconds since the worker started. */
  uptime(): number;
  native(name: string): (...args: unknown[]) => unknown;
  /** Returns a function that tells whether a promise is pending (0), fulfilled (1) or rejected (2), and with what. */
  promiseReader(): (promise: unknown) => [state: number, result: unknown];
  /** Returns a function after which awaits and thenables go on with `slot[0]` as it was, if `enter` allows them to. */
  frameCarrier(): <Frame>(slot: [Frame], enter: (frame: Frame | undefined) => boolean) => void;
  /** Returns the global object of a new realm, and a function that runs a script in it. */
  realm(): [global: typeof globalThis, run: (source: string, name: string) => unknown];
}

/** A string crosses as UTF-8. */
export type Body = string | ArrayBuffer | ArrayBufferView;

export type Unit = (module: { exports: object }, require: (name: string) => unknown) => void;

/** The kinds of frame that JavaScript sends, numbered as in the wire format. */
export enum Kind {
  Result = 16,
  Failure = 17,
  Request = 18,
  Log = 19,
  Progress = 20,
  Notify = 21,
}

const holder = globalThis as { __engine?: Engine };
export const engine = holder.__engine as Engine;
delete holder.__engine;

export const cells = new Int32Array(engine.cells);

export const { promiseReader } = engine;

/** Has `idle` run once the microtask queue is empty. */
export function needIdle(): void {
  cells[1] = 1;
}

/** Returns a function of the Go package `native`: computation with no I/O, done inside the worker. */
export function native<F extends (...args: never[]) => unknown>(name: string): F {
  return engine.native(name) as unknown as F;
}

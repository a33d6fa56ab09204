/** What a worker offers the runtime, on either engine. Nothing else leads out of it. */
export interface Engine {
  send(kind: number, id: number, call: number, head: string, body?: Body): void;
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
  /** Returns the global object of a new realm, and a function that runs a script in it. */
  realm(): [global: typeof globalThis, run: (source: string, name: string) => unknown];
  /** Only V8 has this. */
  v8?: V8;
}

/** What the embedded engine offers besides. */
interface Embedded {
  /** Shared with Go: the call that is running, and whether `idle` must run when the microtasks are done. */
  cells: ArrayBuffer;
  /** Returns a function after which awaits and thenables go on with `slot[0]` as it was, if `enter` allows them to. */
  frameCarrier(): <Frame>(slot: [Frame], enter: (frame: Frame | undefined) => boolean) => void;
}

/** What V8 offers besides. */
interface V8 {
  /** The value that follows work through its awaits. Deno's AsyncLocalStorage copies it, and adds members of its own. */
  getContext(): object | undefined;
  setContext(context: object | undefined): void;
  /** Tells the host that a call's code is about to run. */
  announce(call: number): void;
  nextTick(callback: () => void): void;
  needIdle(): void;
  /** Says whether the engine has no work of its own under way, such as a digest. After a no, `idle` runs again soon. */
  isAtRest(): boolean;
  /** Returns the engine's own version of one of Node's modules. */
  module<T>(name: string): T;
  crypto: Crypto;
}

/** A string crosses as UTF-8. */
export type Body = string | ArrayBuffer | ArrayBufferView;

export type Unit = (module: { exports: object }, require: (name: string) => unknown) => void;

export { Kind } from 'toolrack:library';

const holder = globalThis as { __engine?: Engine };
export const engine = holder.__engine as Engine;
delete holder.__engine;

export const { promiseReader, v8 } = engine;
export const embedded = v8 ? undefined : (engine as Engine & Embedded);

export const cells = new Int32Array(embedded?.cells ?? new ArrayBuffer(0));

/** Has `idle` run once the microtask queue is empty. */
export const needIdle =
  v8?.needIdle ??
  ((): void => {
    cells[1] = 1;
  });

/** The embedded engine does nothing in the background. */
export const isAtRest = v8?.isAtRest ?? ((): boolean => true);

/** Returns a function of the Go package `native`: computation with no I/O, done inside the worker. */
export function native<F extends (...args: never[]) => unknown>(name: string): F {
  return engine.native(name) as unknown as F;
}

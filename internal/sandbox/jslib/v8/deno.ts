// The parts of Deno that the worker uses. `core` is not public, which is why toolrack pins Deno's version.

interface Core {
  read(descriptor: number, into: Uint8Array): Promise<number>;
  readSync(descriptor: number, into: Uint8Array): number;
  writeSync(descriptor: number, bytes: Uint8Array): number;
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
  evalContext(source: string, name: string): [value: unknown, failure: { thrown: unknown } | null];
  destructureError(error: unknown): { frames: { lineNumber: number; columnNumber: number }[] };
  /** V8 carries this value from where a promise is awaited to where the work goes on. */
  getAsyncContext(): object | undefined;
  setAsyncContext(context: object | undefined): void;
  setPromiseHooks(created: null, beforeReaction: () => void, afterReaction: null, settled: null): void;
  getPromiseDetails(promise: unknown): [state: number, result: unknown];
  queueNextTick(tick: { callback: () => void }): void;
  /** Runs the ticks and the microtasks, and then reports the rejections that nobody has handled. */
  runNextTicks(): void;
  setUnhandledPromiseRejectionHandler(handler: (promise: unknown, reason: unknown) => boolean): void;
  setReportExceptionCallback(handler: (error: unknown) => void): void;
  /** Sets what runs around each tick, immediate and timer. */
  setAsyncHooksEmit(before: () => void, after: () => void, destroy: () => void): void;
  /** Counts the timer that is running, and every operation but those that have been unreferenced. */
  eventLoopHasMoreWork(): boolean;
  unrefOpPromise(operation: Promise<unknown>): void;
  refOpPromise(operation: Promise<unknown>): void;
  ops: { op_set_exit_code(code: number): void; op_exit(): never };
}

declare const Deno: { internal: symbol } & Record<symbol, { core: Core }>;

export const deno = Deno;
export const { core } = deno[deno.internal];

/** `Deno.exit` would first send an event to the global object, which no longer takes any. */
export function exit(code: number): never {
  core.ops.op_set_exit_code(code);
  return core.ops.op_exit();
}

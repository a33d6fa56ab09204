// The parts of Deno that the worker uses. `core` is not public, which is why toolrack pins Deno's version.

interface Core {
  read(descriptor: number, into: Uint8Array): Promise<number>;
  readSync(descriptor: number, into: Uint8Array): number;
  writeSync(descriptor: number, bytes: Uint8Array): number;
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
  evalContext(source: string, name: string): [value: unknown, failure: { thrown: unknown } | null];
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
}

declare const Deno: { internal: symbol; exit(code: number): never } & Record<symbol, { core: Core }>;

export const deno = Deno;
export const { core } = deno[deno.internal];

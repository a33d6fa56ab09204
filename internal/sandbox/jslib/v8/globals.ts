// Turns Deno's global object into one that the runtime can add to: what only computes stays, and the rest goes.
import type * as Vm from 'node:vm';
import { core, deno } from './deno';

// Deno's `process` leads to its modules. Tools get the library's.
const { getBuiltinModule } = process;

/** Returns one of Node's modules as Deno has it. */
export const ownModule = <T = object>(name: string): T => getBuiltinModule(name) as T;

export const ownCrypto = crypto;
export const ownTimers = { setTimeout, clearTimeout, setImmediate };
export const uptime = performance.now.bind(performance);

/** These reach outside the worker, or would make a package think that it is in a browser or in Deno. */
const removed = `Deno Worker WebSocket EventSource BroadcastChannel localStorage sessionStorage Storage caches Cache
  CacheStorage alert confirm prompt location Location self Window name close closed onerror onload onbeforeunload
  onunload onunhandledrejection reportError Lock LockManager NavigatorUAData FileReader OffscreenCanvas ImageBitmap
  ImageBitmapRenderingContext createImageBitmap`;

/** The scripts of Deno and of the library, whose frames would mean nothing to a tool's author. */
const internal = /^(ext:|node:|data:|toolrack:(v8|runtime|node|web|modules|styles|describe)\/)/;
/** Enough that the author's frames are still among them when the library's lie on top. */
const takenFrames = 25;

function hideInternalFrames({ Error: RealmError }: typeof globalThis): void {
  const { toString: heading } = RealmError.prototype;
  RealmError.stackTraceLimit = takenFrames;
  RealmError.prepareStackTrace = (error, sites) => {
    const shown = sites.filter((site) => !internal.test(site.getFileName() ?? ''));
    // How the runtime happens to hold a tool's function is no part of its name.
    const frames = shown
      .map((site) => `\n    at ${`${site}`.replace(/(?<=^|^async )Object\.| \[as \S+\]/g, '')}`)
      .join('');
    try {
      return heading.call(error) + frames;
    } catch {
      // A subclass's getter for the name or message may need fields that are not set yet.
      return `Error${frames}`;
    }
  };
}

/** `uncaught` is given what an event listener throws, for which Deno would end the process. */
export function clearGlobals(uncaught: (error: unknown) => void): void {
  hideInternalFrames(globalThis);
  const global = globalThis as Record<string, unknown>;
  const gpu = Object.getOwnPropertyNames(global).filter((name) => name.startsWith('GPU'));
  for (const name of [...removed.split(/\s+/), ...gpu]) delete global[name];
  // As a Window, it would inherit addEventListener. Deno still dispatches `load` and `error`.
  Object.setPrototypeOf(global, Object.prototype);
  const dispatch = (event: Event): boolean => {
    if (event.type === 'error') uncaught((event as ErrorEvent).error);
    return event.type !== 'error';
  };
  Object.defineProperty(global, 'dispatchEvent', { value: dispatch, writable: true, configurable: true });
  // Deno's own modules still use the bare name. Every script of ours hides it behind a parameter.
  const [declare] = core.evalContext('let Deno; (value) => { Deno = value; }', 'toolrack:v8/globals');
  (declare as (value: unknown) => void)(deno);
}

/** Returns the global object of a new realm, with this one's web APIs, and a function that runs a script in it. */
export function newRealm(): [global: typeof globalThis, run: (source: string, name: string) => unknown] {
  const vm = ownModule<typeof Vm>('node:vm');
  const context = vm.createContext();
  const global = vm.runInContext('globalThis', context) as typeof globalThis;
  hideInternalFrames(global);
  for (const name of webGlobals) {
    if (name in global) continue;
    const set = (value: unknown): unknown => Object.defineProperty(global, name, { value, writable: true });
    Object.defineProperty(global, name, { get: () => Reflect.get(globalThis, name), set, configurable: true });
  }
  return [global, (source, filename) => vm.runInContext(source, context, { filename })];
}

const webGlobals = Object.getOwnPropertyNames(globalThis).filter((name) => !removed.split(/\s+/).includes(name));

import { currentCall } from './call';
import { watchRealm } from './clock';
import { console } from './console';
import { embedded } from './engine';
import { teachJSON } from './json';
import { completeLanguage } from './language';
import { linkGlobals } from './link';
import { queueMicrotask } from './loop';
import { carryFrames } from './promises';
import { timers } from './timers';

/** Turns a bare global object into the one that tools see. */
export function installGlobals(global: typeof globalThis): void {
  if (embedded) {
    completeLanguage(global);
    carryFrames(global);
  }
  // The bundler's helper that keeps names shows in a function's text, which a package may run again with `new Function`.
  const name = (target: object, value: string) => Object.defineProperty(target, 'name', { value, configurable: true });
  Object.defineProperty(global, '__name', { value: name, writable: true, configurable: true });
  teachJSON(global);
  linkGlobals(global);
  Object.assign(global, timers, { console, queueMicrotask, global });
  if (currentCall()?.clock !== undefined) watchRealm(global);
}

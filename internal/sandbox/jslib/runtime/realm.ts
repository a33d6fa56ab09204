import { currentCall } from './call';
import { watchRealm } from './clock';
import { console } from './console';
import { teachJSON } from './json';
import { completeLanguage } from './language';
import { linkGlobals } from './link';
import { queueMicrotask } from './loop';
import { carryFrames } from './promises';
import { timers } from './timers';

/** Turns a bare global object into the one that tools see. */
export function furnish(global: typeof globalThis): void {
  completeLanguage(global);
  carryFrames(global);
  teachJSON(global);
  linkGlobals(global);
  Object.assign(global, timers, { console, queueMicrotask, global });
  if (currentCall()?.clock !== undefined) watchRealm(global);
}

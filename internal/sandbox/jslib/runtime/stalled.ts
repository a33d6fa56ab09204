// When a call's code is cut off, a promise that it shares with other calls never settles.
import { needIdle } from './engine';
import { notify } from './requests';

/** `polling` is set once a cancelled call's timer has been dropped, and `retired` once no further call will come. */
export const cutOff = { polling: false, retired: false };

/** Has the host give later calls a fresh worker. */
export function retire(): void {
  notify('exit');
  cutOff.retired = true;
  needIdle();
}

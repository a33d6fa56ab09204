// @module node:path
import { settings } from '../runtime';
import { flavour } from './path/flavour';

export const posix = flavour(false);
export const win32 = flavour(true);
Object.assign(posix, { posix, win32 });
Object.assign(win32, { posix, win32 });

export default settings.machine.platform === 'win32' ? win32 : posix;

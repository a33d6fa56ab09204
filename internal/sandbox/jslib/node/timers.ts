// @module node:timers
import { lazy, require, timers } from '../runtime';

const all = { ...timers };
lazy(all, 'promises', () => require('node:timers/promises'), true);

export default all;

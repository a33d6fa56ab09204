// @engine v8
// @module node:crypto
// The engine's own module, with the random numbers that a recording can repeat.
import { v8 } from '../runtime';
import { repeatable } from './crypto/random';

export default Object.defineProperties(
  {},
  { ...Object.getOwnPropertyDescriptors(v8?.module('node:crypto')), ...Object.getOwnPropertyDescriptors(repeatable) },
);

// @engine v8
// @module node:crypto
// The engine's own module, with the random numbers that a recording can repeat.
import { v8 } from '../runtime';
import { repeatable } from './crypto/random';

const own = v8?.module('node:crypto') as Record<string, (...args: unknown[]) => unknown>;
const changed: Record<string, unknown> = { ...repeatable };

// Node takes other names for hashes too, such as SHA-256 and RSA-SHA256.
for (const name of ['createHash', 'createHmac', 'hash']) {
  changed[name] = (hash: unknown, ...rest: unknown[]): unknown =>
    own[name](typeof hash === 'string' ? hash.replace(/^(rsa-)?sha-?(?=\d+$)/i, 'sha') : hash, ...rest);
}

export default Object.defineProperties(
  {},
  { ...Object.getOwnPropertyDescriptors(own), ...Object.getOwnPropertyDescriptors(changed) },
);

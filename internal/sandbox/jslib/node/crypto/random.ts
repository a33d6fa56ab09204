import { fillRandom, crypto as webcrypto } from '../../web/crypto';
import { bytesOf, checkInteger } from '../../web/idl/conventions';
import { invalidType, outOfRange } from '../misuse';
import { maybeCallback, withCallback } from './data';

function randomBytes(size: number): Buffer {
  return fillRandom(Buffer.alloc(checkInteger('size', typeof size === 'number' ? Math.trunc(size) : size, 0)));
}

function randomFillSync<T>(target: T, offset = 0, size?: number): T {
  const bytes = bytesOf('buf', target);
  const unit = (target as Uint8Array).BYTES_PER_ELEMENT ?? 1;
  const start = checkInteger('offset', offset * unit, 0, bytes.length);
  const length = size === undefined ? bytes.length - start : checkInteger('size', size * unit, 0, bytes.length - start);
  fillRandom(bytes.subarray(start, start + length));
  return target;
}

const span = 2 ** 48;

function randomInt(first: number, second?: number): number {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  if (!Number.isSafeInteger(min)) throw invalidType('min', 'a safe integer', min);
  if (!Number.isSafeInteger(max)) throw invalidType('max', 'a safe integer', max);
  if (max <= min) throw outOfRange('max', `greater than the value of "min" (${min})`, max);
  const range = max - min;
  if (range >= span) throw outOfRange(second === undefined ? 'max' : 'max - min', `<= ${span - 1}`, range);
  // A draw from the last, partial run of the range would favour the low numbers.
  const limit = span - (span % range);
  for (;;) {
    const [high, low] = fillRandom(new Uint32Array(2));
    const draw = (high >>> 16) * 2 ** 32 + low;
    if (draw < limit) return min + (draw % range);
  }
}

/** The members of node:crypto whose numbers a recording can repeat. */
export const repeatable = {
  webcrypto,
  getRandomValues: webcrypto.getRandomValues,
  randomUUID: webcrypto.randomUUID,
  randomBytes: maybeCallback(randomBytes),
  pseudoRandomBytes: maybeCallback(randomBytes),
  randomInt: maybeCallback(randomInt),
  randomFill: withCallback(randomFillSync),
  randomFillSync,
};

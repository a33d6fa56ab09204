// What the Web interfaces and Node's crypto and zlib have in common: how they check arguments and name themselves.
import { coded, invalidType, outOfRange } from '../../node/misuse';

export const inspect = Symbol.for('nodejs.util.inspect.custom');

export function checkInteger(name: string, value: unknown, min: number, max = 2 ** 31 - 1): number {
  if (typeof value !== 'number') throw invalidType(name, 'of type number', value);
  if (!Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  if (value < min || value > max) throw outOfRange(name, `>= ${min} && <= ${max}`, value);
  return value;
}

/** Throws unless `given` has a value for each of `names`. */
export function needArguments(given: { length: number }, ...names: string[]): void {
  if (given.length >= names.length) return;
  const list = names.map((name) => `"${name}"`).join(' and ');
  throw coded(TypeError, 'ERR_MISSING_ARGS', `The ${list} argument${names.length > 1 ? 's' : ''} must be specified`);
}

export function illegalConstructor(): Error {
  return coded(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
}

export type Bytes = Uint8Array<ArrayBuffer>;

export function isBinary(value: unknown): value is ArrayBuffer | ArrayBufferView {
  return ArrayBuffer.isView(value) || value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;
}

/** A view of the same memory as `source`. */
export function bytesOf(name: string, source: unknown): Bytes {
  if (!isBinary(source)) throw invalidType(name, 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', source);
  if (!ArrayBuffer.isView(source)) return new Uint8Array(source);
  return new Uint8Array(source.buffer as ArrayBuffer, source.byteOffset, source.byteLength);
}

export function joinBytes(parts: readonly Uint8Array[]): Bytes {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** Web IDL's USVString: text with no lone surrogate. */
export const wellFormed = (value: unknown): string => `${value}`.toWellFormed();

/** Gives each class its `Symbol.toStringTag`, and makes its members enumerable, as Web IDL has them. */
export function defineInterfaces(classes: Record<string, { prototype: object }>): void {
  for (const [name, { prototype }] of Object.entries(classes)) {
    for (const key of Object.getOwnPropertyNames(prototype)) {
      if (key !== 'constructor') Object.defineProperty(prototype, key, { enumerable: true });
    }
    Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
    Object.defineProperty(prototype.constructor, 'name', { value: name });
  }
}

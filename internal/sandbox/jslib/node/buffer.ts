// @engine embedded
// @module node:buffer
// @globals Buffer
import { lazy, native } from '../runtime';
import { encodingOf, findEncoding } from './buffer/encodings';
import { checkBytes, checkOffset, compare, encode, maxLength, methods } from './buffer/methods';
import { numberMethods } from './buffer/numbers';
import { checkType, coded, invalidType, outOfRange } from './misuse';

export { encodingOf };

const utf8Length = native<(text: string) => number>('buffer.utf8Length');

/** Makes the instances. `Buffer` itself shares its prototype, and can be called without `new`. */
class Bytes extends Uint8Array {}

const isMemory = (value: unknown): value is ArrayBuffer =>
  value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

function viewOf(memory: ArrayBuffer, givenOffset: unknown, givenLength: unknown): Bytes {
  const offset = Number(givenOffset) || 0;
  const room = memory.byteLength - offset;
  const length = givenLength === undefined ? room : Math.max(Number(givenLength) || 0, 0);
  if (room < 0 || length > room) {
    const message = `"${room < 0 ? 'offset' : 'length'}" is outside of buffer bounds`;
    throw coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', message);
  }
  return new Bytes(memory, offset, length);
}

function from(value: unknown, encodingOrOffset?: unknown, length?: unknown): Bytes {
  if (typeof value === 'string') {
    const encoding = typeof encodingOrOffset === 'string' && encodingOrOffset !== '' ? encodingOrOffset : 'utf8';
    return Object.setPrototypeOf(encode(value, encodingOf(encoding)), Bytes.prototype);
  }
  if (typeof value === 'object' && value !== null) {
    if (isMemory(value)) return viewOf(value, encodingOrOffset, length);
    const inner: unknown = value.valueOf?.();
    if (inner !== value && (typeof inner === 'string' || (typeof inner === 'object' && inner !== null))) {
      return from(inner, encodingOrOffset, length);
    }
    const list = value as number[] & { type?: string; data?: unknown; [Symbol.toPrimitive]?(hint: string): unknown };
    if (list.length !== undefined || ArrayBuffer.isView(list)) return new Bytes(list.length > 0 ? list : []);
    if (list.type === 'Buffer' && Array.isArray(list.data)) return new Bytes(list.data);
    const text = list[Symbol.toPrimitive]?.('string');
    if (typeof text === 'string') return from(text, encodingOrOffset);
  }
  const expected = 'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object';
  throw invalidType('first argument', expected, value);
}

function allocUnsafe(size: number): Bytes {
  checkType(size, 'size', 'number');
  if (!(size >= 0 && size <= maxLength)) throw outOfRange('size', `>= 0 && <= ${maxLength}`, size);
  return new Bytes(size);
}

function alloc(size: number, fill?: unknown, encoding?: string): Bytes {
  const bytes = allocUnsafe(size);
  return fill === undefined || fill === 0 ? bytes : Reflect.apply(bytes.fill, bytes, [fill, encoding]);
}

function byteLength(value: unknown, name?: string): number {
  if (ArrayBuffer.isView(value) || isMemory(value)) return value.byteLength;
  if (typeof value !== 'string') {
    throw invalidType('string', 'of type string or an instance of Buffer or ArrayBuffer', value);
  }
  switch (name && findEncoding(name)) {
    case 'latin1':
    case 'ascii':
      return value.length;
    case 'utf16le':
      return value.length * 2;
    case 'hex':
      return value.length >>> 1;
    case 'base64':
    case 'base64url':
      return Math.floor(((value.length - Number(value.endsWith('=')) - Number(value.endsWith('=='))) * 3) / 4);
    default:
      return utf8Length(value);
  }
}

function concat(list: Uint8Array[], length?: number): Bytes {
  if (!Array.isArray(list)) throw invalidType('list', 'an instance of Array', list);
  if (list.length === 0) return new Bytes(0);
  if (length !== undefined) checkOffset(length, 'length');
  let total = 0;
  for (let i = 0; i < list.length; i++) {
    if (!(list[i] instanceof Uint8Array)) checkBytes(list[i], `list[${i}]`);
    total += list[i].length;
  }
  const joined = allocUnsafe(length ?? total);
  let at = 0;
  for (const part of list) {
    const room = joined.length - at;
    joined.set(part.length > room ? part.subarray(0, room) : part, at);
    at += Math.min(part.length, room);
  }
  return joined;
}

function copyBytesFrom(view: Uint8Array, offset = 0, length = view.length): Bytes {
  const part = view.subarray(offset, offset + length);
  return new Bytes(new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
}

export function Buffer(value: unknown, encodingOrOffset?: unknown, length?: unknown): Bytes {
  return typeof value === 'number' ? allocUnsafe(value) : from(value, encodingOrOffset, length);
}
Buffer.prototype = Bytes.prototype;
Object.setPrototypeOf(Buffer, Uint8Array);
Object.defineProperty(Buffer, Symbol.species, { value: Bytes, configurable: true });
// These are enumerable, as in Node: packages copy them with `for in`.
Object.assign(Bytes.prototype, methods, numberMethods, { constructor: Buffer });
Object.assign(Buffer, {
  poolSize: 8192,
  from,
  of: (...items: number[]): Bytes => new Bytes(items),
  alloc,
  allocUnsafe,
  allocUnsafeSlow: allocUnsafe,
  byteLength,
  compare,
  concat,
  copyBytesFrom,
  isBuffer: (value: unknown): boolean => value instanceof Bytes,
  isEncoding: (name: unknown): boolean => typeof name === 'string' && findEncoding(name) !== undefined,
});

function tester(name: string): (input: unknown) => boolean {
  const test = native<(input: unknown) => boolean>(name);
  return (input) => {
    if (ArrayBuffer.isView(input) || isMemory(input)) return test(input);
    throw invalidType('input', 'an instance of ArrayBuffer, Buffer, or TypedArray', input);
  };
}

function transcode(source: Uint8Array, fromEncoding: string, toEncoding: string): Bytes {
  checkBytes(source, 'source');
  const text: string = Reflect.apply(Bytes.prototype.toString, source, [fromEncoding]);
  const unfit = { ascii: /\P{ASCII}/gu, latin1: /[\u0100-\u{10ffff}]/gu }[encodingOf(toEncoding)];
  return from(unfit ? text.replace(unfit, '?') : text, toEncoding);
}

const maxStringLength = 2 ** 29 - 24;

const buffer = {
  Buffer,
  SlowBuffer: allocUnsafe,
  transcode,
  isUtf8: tester('buffer.isUtf8'),
  isAscii: tester('buffer.isAscii'),
  kMaxLength: maxLength,
  kStringMaxLength: maxStringLength,
  constants: { MAX_LENGTH: maxLength, MAX_STRING_LENGTH: maxStringLength },
  INSPECT_MAX_BYTES: 50,
};
for (const name of ['Blob', 'File', 'atob', 'btoa'] as const) lazy(buffer, name, () => globalThis[name]);

export default buffer;

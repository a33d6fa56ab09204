// The methods of a Buffer that work on text and on runs of bytes. Go does every loop.
import { native } from '../../runtime';
import { checkType, coded, invalidType, invalidValue, outOfRange } from '../misuse';
import { encodingOf } from './encodings';

type Bytes = Uint8Array;

export const encode = native<(text: string, encoding: string) => Uint8Array<ArrayBuffer>>('buffer.encode');
const decode = native<(bytes: Bytes, encoding: string, start: number, end: number) => string>('buffer.decode');
const write = native<(to: Bytes, text: string, encoding: string, start: number, end: number) => number>('buffer.write');
const compareBytes = native<(a: Bytes, b: Bytes) => number>('buffer.compare');
const searchBytes = native<(bytes: Bytes, sought: Bytes, from: number, back: boolean) => number>('buffer.search');
const fillBytes = native<(bytes: Bytes, pattern: Bytes, start: number, end: number) => void>('buffer.fill');
const swapBytes = native<(bytes: Bytes, size: number) => void>('buffer.swap');

const plain = Uint8Array.prototype;
export const maxLength = 2 ** 31 - 1;

export function checkBytes(value: unknown, name: string): void {
  if (!(value instanceof Uint8Array)) throw invalidType(name, 'an instance of Buffer or Uint8Array', value);
}

export function checkOffset(value: number, name: string, max = Number.MAX_SAFE_INTEGER): void {
  if (Number.isInteger(value) && value >= 0 && value <= max) return;
  checkType(value, name, 'number');
  throw outOfRange(name, Number.isInteger(value) ? `>= 0 && <= ${max}` : 'an integer', value);
}

export function compare(a: Bytes, b: Bytes): number {
  checkBytes(a, 'buf1');
  checkBytes(b, 'buf2');
  return compareBytes(a, b);
}

const integer = (value: unknown): number => Math.trunc(value as number) || 0;

function search(bytes: Bytes, value: unknown, offset: unknown, encoding: unknown, back: boolean): number {
  if (typeof offset === 'string') return search(bytes, value, undefined, offset, back);
  let from = Math.trunc(offset as number);
  if (Number.isNaN(from)) from = back ? bytes.length : 0;
  if (typeof value === 'number') return (back ? plain.lastIndexOf : plain.indexOf).call(bytes, value & 255, from);
  const sought = typeof value === 'string' ? encode(value, encodingOf(encoding)) : value;
  if (!(sought instanceof Uint8Array)) {
    throw invalidType('value', 'one of type number or string or an instance of Buffer or Uint8Array', value);
  }
  if (from < 0) from += bytes.length;
  if (from < 0 && back && sought.length > 0) return -1;
  return searchBytes(bytes, sought, Math.max(0, Math.min(from, bytes.length)), back);
}

function swap(size: number): (this: Bytes) => Bytes {
  return function () {
    if (this.length % size !== 0) {
      throw coded(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${size * 8}-bits`);
    }
    swapBytes(this, size);
    return this;
  };
}

/** Splits arguments of the form `[offset[, end]][, encoding]`. */
function rangeAndEncoding(args: unknown[]): [number | undefined, number | undefined, unknown] {
  const place = args.findIndex((arg) => typeof arg === 'string');
  const [first, second] = (place < 0 ? args : args.slice(0, place)) as number[];
  return [first, second, args[place] || undefined];
}

export const methods: Record<PropertyKey, unknown> & ThisType<Bytes> = {
  toString(encoding?: string, start?: number, end?: number): string {
    const { length } = this;
    const to = end === undefined ? length : Math.min(integer(end), length);
    return decode(this, encodingOf(encoding), Math.min(integer(start), length), to);
  },
  write(text: string, ...rest: unknown[]): number {
    if (typeof text !== 'string') throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'argument must be a string');
    const [offset = 0, length = this.length, encoding] = rangeAndEncoding(rest);
    checkOffset(offset, 'offset', this.length);
    checkOffset(length, 'length', this.length);
    return write(this, text, encodingOf(encoding), offset, offset + length);
  },
  fill(value: unknown, ...rest: unknown[]): Bytes {
    const [start = 0, end = this.length, encoding] = rangeAndEncoding(rest);
    checkOffset(start, 'offset');
    checkOffset(end, 'end', this.length);
    const pattern = typeof value === 'string' && value !== '' ? encode(value, encodingOf(encoding)) : value;
    if (!ArrayBuffer.isView(pattern)) return plain.fill.call(this, pattern as number, start, end);
    if (pattern.byteLength === 0 && start < end) throw invalidValue('value', value);
    fillBytes(this, pattern as Bytes, start, end);
    return this;
  },
  copy(target: Bytes, targetStart?: number, sourceStart?: number, sourceEnd?: number): number {
    if (!ArrayBuffer.isView(target)) checkBytes(target, 'target');
    const to = integer(targetStart);
    const from = integer(sourceStart);
    const end = sourceEnd === undefined ? this.length : integer(sourceEnd);
    if (to < 0) throw outOfRange('targetStart', '>= 0', to);
    if (from < 0 || from > this.length) throw outOfRange('sourceStart', `>= 0 && <= ${this.length}`, from);
    if (end < 0) throw outOfRange('sourceEnd', '>= 0', end);
    const count = Math.min(end - from, this.length - from, target.length - to);
    if (count <= 0) return 0;
    target.set(new Uint8Array(this.buffer, this.byteOffset + from, count), to);
    return count;
  },
  equals(other: Bytes): boolean {
    checkBytes(other, 'otherBuffer');
    return this.length === other.length && compareBytes(this, other) === 0;
  },
  compare(target: Bytes, targetStart = 0, targetEnd?: number, sourceStart = 0, sourceEnd?: number): number {
    checkBytes(target, 'target');
    checkOffset(targetStart, 'targetStart');
    checkOffset(targetEnd ?? 0, 'targetEnd', target.length);
    checkOffset(sourceStart, 'sourceStart');
    checkOffset(sourceEnd ?? 0, 'sourceEnd', this.length);
    return compareBytes(this.subarray(sourceStart, sourceEnd), target.subarray(targetStart, targetEnd));
  },
  indexOf(value: unknown, offset?: unknown, encoding?: string): number {
    return search(this, value, offset, encoding, false);
  },
  lastIndexOf(value: unknown, offset?: unknown, encoding?: string): number {
    return search(this, value, offset, encoding, true);
  },
  includes(value: unknown, offset?: unknown, encoding?: string): boolean {
    return search(this, value, offset, encoding, false) >= 0;
  },
  slice: plain.subarray,
  swap16: swap(2),
  swap32: swap(4),
  swap64: swap(8),
  toJSON(): object {
    return { type: 'Buffer', data: Array.from(this) };
  },
  inspect(): string {
    const shown = decode(this, 'hex', 0, 50).replace(/..(?=.)/g, '$& ');
    const more = this.length - 50;
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? 's' : ''}` : ''}>`;
  },
};
methods.toLocaleString = methods.toString;
methods[Symbol.for('nodejs.util.inspect.custom')] = methods.inspect;

// Undocumented, but database drivers and undici call them.
for (const name of ['utf8', 'ucs2', 'latin1', 'ascii', 'hex', 'base64', 'base64url']) {
  const encoding = encodingOf(name);
  methods[`${name}Slice`] = function (this: Bytes, start = 0, end = this.length): string {
    return decode(this, encoding, start, end);
  };
  methods[`${name}Write`] = function (this: Bytes, text: string, offset = 0, length = this.length): number {
    return write(this, text, encoding, offset, offset + length);
  };
}

// The methods of a Buffer that read and write numbers.
import { checkType, coded, outOfRange } from '../misuse';

function checkPlace(bytes: Uint8Array, offset: number, size: number): void {
  if (typeof offset === 'number' && bytes[offset] !== undefined && bytes[offset + size - 1] !== undefined) return;
  checkType(offset, 'offset', 'number');
  if (Math.floor(offset) !== offset) throw outOfRange('offset', 'an integer', offset);
  if (bytes.length < size) {
    throw coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', 'Attempt to access memory outside buffer bounds');
  }
  throw outOfRange('offset', `>= 0 and <= ${bytes.length - size}`, offset);
}

function checkSize(size: number): void {
  checkType(size, 'byteLength', 'number');
  if (!(size >= 1 && size <= 6)) throw outOfRange('byteLength', '>= 1 and <= 6', size);
}

function rangeError(value: number | bigint, size: number, signed: boolean): RangeError {
  const bits = size * 8 - Number(signed);
  const n = typeof value === 'bigint' ? 'n' : '';
  if (size <= 4) return outOfRange('value', `>= ${signed ? -(2 ** bits) : 0} and <= ${2 ** bits - 1}`, value);
  const limit = `2${n} ** ${bits}${n}`;
  return outOfRange('value', `>= ${signed ? `-(${limit})` : `0${n}`} and < ${limit}`, value);
}

export const numberMethods: Record<string, unknown> = {};

function define(name: string, read: unknown, write: unknown): void {
  for (const spelling of [name, name.replace('UInt', 'Uint')]) {
    numberMethods[`read${spelling}`] = read;
    numberMethods[`write${spelling}`] = write;
  }
}

function defineIntegers(order: string, signed: boolean): void {
  const little = order === 'LE';
  const kind = signed ? 'Int' : 'UInt';
  const read = (bytes: Uint8Array, offset: number, size: number): number => {
    checkPlace(bytes, offset, size);
    let value = bytes[little ? offset + size - 1 : offset];
    if (signed && value > 127) value -= 256;
    for (let i = 1; i < size; i++) value = value * 256 + bytes[little ? offset + size - 1 - i : offset + i];
    return value;
  };
  const write = (bytes: Uint8Array, given: number, offset: number, size: number): number => {
    const limit = 2 ** (signed ? size * 8 - 1 : size * 8);
    if (given > limit - 1 || given < (signed ? -limit : 0)) throw rangeError(+given, size, signed);
    checkPlace(bytes, offset, size);
    for (let i = 0, value = Math.trunc(given); i < size; i++, value = Math.floor(value / 256)) {
      bytes[little ? offset + i : offset + size - 1 - i] = value;
    }
    return offset + size;
  };
  for (const size of [1, 2, 4]) {
    define(
      `${kind}${size * 8}${size === 1 ? '' : order}`,
      function (this: Uint8Array, offset = 0): number {
        return read(this, offset, size);
      },
      function (this: Uint8Array, value: number, offset = 0): number {
        return write(this, value, offset, size);
      },
    );
  }
  define(
    `${kind}${order}`,
    function (this: Uint8Array, offset: number, size: number): number {
      checkSize(size);
      return read(this, offset, size);
    },
    function (this: Uint8Array, value: number, offset: number, size: number): number {
      checkSize(size);
      return write(this, value, offset, size);
    },
  );
}

function defineViewed(name: string, type: 'Float32' | 'Float64' | 'BigInt64' | 'BigUint64', order: string): void {
  const size = type === 'Float32' ? 4 : 8;
  const signed = type === 'BigInt64';
  const lowest = signed ? -(2n ** 63n) : 0n;
  const get = DataView.prototype[`get${type}`] as (offset: number, little: boolean) => unknown;
  const set = DataView.prototype[`set${type}`] as (offset: number, value: unknown, little: boolean) => void;
  const view = (bytes: Uint8Array, offset: number): DataView => {
    checkPlace(bytes, offset, size);
    return new DataView(bytes.buffer, bytes.byteOffset + offset, size);
  };
  define(
    name + order,
    function (this: Uint8Array, offset = 0): unknown {
      return get.call(view(this, offset), 0, order === 'LE');
    },
    function (this: Uint8Array, value: number | bigint, offset = 0): number {
      if (typeof value === 'bigint' && (value < lowest || value >= lowest + 2n ** 64n)) {
        throw rangeError(value, size, signed);
      }
      set.call(view(this, offset), 0, value, order === 'LE');
      return offset + size;
    },
  );
}

for (const order of ['LE', 'BE']) {
  defineIntegers(order, true);
  defineIntegers(order, false);
  defineViewed('Float', 'Float32', order);
  defineViewed('Double', 'Float64', order);
  defineViewed('BigInt64', 'BigInt64', order);
  defineViewed('BigUInt64', 'BigUint64', order);
}

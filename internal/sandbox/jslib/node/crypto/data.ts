// How node:crypto takes and gives bytes, and how it calls back.
import { checkCallback, link, timers } from '../../runtime';
import type { Data } from '../../web/crypto/symmetric';
import { type Bytes, isBinary } from '../../web/idl/conventions';
import { invalidType } from '../misuse';

export type Encoding = BufferEncoding | 'buffer' | undefined;

export function dataOf(name: string, value: unknown, encoding?: Encoding): Data {
  if (isBinary(value)) return value;
  if (typeof value !== 'string') {
    throw invalidType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', value);
  }
  const plain = !encoding || encoding === 'utf8' || !Buffer.isEncoding(encoding);
  return plain ? value.toWellFormed() : Buffer.from(value, encoding);
}

/** Takes a KeyObject or a CryptoKey too. */
export function secretOf(name: string, key: unknown, encoding?: Encoding): Data {
  if (typeof key !== 'object' || key === null || isBinary(key)) return dataOf(name, key, encoding);
  return link<typeof import('../crypto-keys')>('node/crypto-keys').secretIn(key);
}

export const bufferOf = (bytes: Bytes): Buffer<ArrayBuffer> =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export function encoded(bytes: Bytes, encoding?: Encoding): Buffer | string {
  // The commonest, which then needs no Buffer to be linked.
  if (encoding === 'hex') return bytes.toHex();
  return encoding && Buffer.isEncoding(encoding) ? bufferOf(bytes).toString(encoding) : bufferOf(bytes);
}

type Callback = (error: unknown, ...results: unknown[]) => void;

/** Makes the form of a function that takes a callback last. As in Node, wrong arguments are thrown at once. */
export function withCallback<R>(work: (...args: never[]) => R, spread = (result: R): unknown[] => [result]) {
  return (...args: unknown[]): void => {
    const callback = args.pop() as Callback;
    checkCallback(callback);
    try {
      timers.setImmediate(callback, null, ...spread(work(...(args as never[]))));
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      timers.setImmediate(callback, error);
    }
  };
}

/** Makes a function that calls back if it is given a callback, and otherwise returns its result. */
export function maybeCallback(work: (...args: never[]) => unknown): (...args: unknown[]) => unknown {
  const later = withCallback(work);
  return (...args) => (typeof args.at(-1) === 'function' ? later(...args) : work(...(args as never[])));
}

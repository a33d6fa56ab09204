// @globals crypto Crypto
import { link, native, randomKey, v8 } from '../runtime';
import { defineInterfaces } from './idl/conventions';

const fill = native<(target: ArrayBufferView, key?: string) => void>('crypto.fill');

/** Fills `target` with random bytes, which are repeatable in a call that has a fixed seed. */
export function fillRandom<View extends ArrayBufferView>(target: View): View {
  fill(target, randomKey());
  return target;
}

const maxRandomBytes = 65536;

export class Crypto {
  get subtle(): import('./subtle').SubtleCrypto | SubtleCrypto {
    return v8?.crypto.subtle ?? link<typeof import('./subtle')>('web/subtle').subtle;
  }

  getRandomValues<View extends ArrayBufferView>(target: View): View {
    const kind = ArrayBuffer.isView(target) ? (target as ArrayBufferView as Uint8Array)[Symbol.toStringTag] : '';
    if (!/int/i.test(kind)) {
      throw new DOMException('The data argument must be an integer-type TypedArray', 'TypeMismatchError');
    }
    if (target.byteLength > maxRandomBytes) {
      throw new DOMException('The requested length exceeds 65,536 bytes', 'QuotaExceededError');
    }
    return fillRandom(target);
  }

  randomUUID(): string {
    const bytes = fillRandom(new Uint8Array(16));
    // Version 4, and the variant of RFC 9562.
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    const hex = bytes.toHex();
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
  }
}

defineInterfaces({ Crypto });
export const crypto = new Crypto();

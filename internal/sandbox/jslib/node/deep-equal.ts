// The comparison behind `util.isDeepStrictEqual` and `assert`.
import types from './util-types';

type Fields = Record<PropertyKey, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;
const tagOf = (value: unknown): string => Object.prototype.toString.call(value);
const isShown = (value: object, key: PropertyKey): boolean => Object.prototype.propertyIsEnumerable.call(value, key);

function bytesOf(value: ArrayBuffer | ArrayBufferView): Buffer {
  return ArrayBuffer.isView(value) ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : Buffer.from(value);
}

class Comparison {
  /** The pairs that are being compared. One that comes up again is a cycle, and is taken to match. */
  readonly #open = new Map<object, Set<object>>();

  constructor(readonly strict: boolean) {}

  equal(a: unknown, b: unknown): boolean {
    if (Object.is(a, b)) return true;
    // biome-ignore lint/suspicious/noDoubleEquals: this is the loose comparison
    if (!isObject(a) || !isObject(b)) return !this.strict && !isObject(a) && !isObject(b) && a == b;
    if (tagOf(a) !== tagOf(b) || (this.strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))) return false;
    const partners = this.#open.get(a) ?? new Set();
    if (partners.has(b)) return true;
    this.#open.set(a, partners.add(b));
    const equal = this.#sameContent(a, b) && (ArrayBuffer.isView(a) || this.#sameFields(a, b));
    partners.delete(b);
    return equal;
  }

  #keysOf(value: object): PropertyKey[] {
    const symbols = this.strict ? Object.getOwnPropertySymbols(value).filter((key) => isShown(value, key)) : [];
    return [...Object.keys(value), ...symbols];
  }

  #sameFields(a: Fields, b: Fields): boolean {
    const keys = this.#keysOf(a);
    return keys.length === this.#keysOf(b).length && keys.every((key) => isShown(b, key) && this.equal(a[key], b[key]));
  }

  /** Compares what built-in objects keep outside their enumerable properties. */
  #sameContent(a: object, b: object): boolean {
    const same = (...keys: string[]): boolean =>
      keys.every((key) => this.equal((a as Fields)[key], (b as Fields)[key]));
    if (Array.isArray(a)) return same('length');
    if (a instanceof Error) return same('name', 'message', 'cause', 'errors');
    if (ArrayBuffer.isView(a) || types.isAnyArrayBuffer(a)) return bytesOf(a as never).equals(bytesOf(b as never));
    if (types.isRegExp(a)) return same('source', 'flags', 'lastIndex');
    if (types.isMap(a) || types.isSet(a)) return same('size') && this.#sameEntries(a as never, b as never);
    if (types.isDate(a) || types.isBoxedPrimitive(a)) return Object.is(a.valueOf(), b.valueOf());
    if (tagOf(a) === '[object URL]') return same('href');
    return !types.isWeakMap(a) && !types.isWeakSet(a);
  }

  /** A set's entries are taken as a map's, with no values. */
  #sameEntries(a: Map<unknown, unknown>, b: Map<unknown, unknown>): boolean {
    const unmatched = new Set(b.keys());
    const sameValue = (key: unknown, other: unknown): boolean => this.equal(a.get?.(key), b.get?.(other));
    const searched = [...a.keys()].filter((key) => !(b.has(key) && sameValue(key, key) && unmatched.delete(key)));
    return searched.every((key) => {
      for (const other of unmatched)
        if (this.equal(key, other) && sameValue(key, other)) return unmatched.delete(other);
      return false;
    });
  }
}

export const isDeepStrictEqual = (a: unknown, b: unknown): boolean => new Comparison(true).equal(a, b);
export const isDeepEqual = (a: unknown, b: unknown): boolean => new Comparison(false).equal(a, b);

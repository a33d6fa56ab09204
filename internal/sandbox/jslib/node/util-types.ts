// @engine embedded
// @module node:util/types
type Test = (value: unknown) => boolean;

const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

function tagged(...tags: string[]): Test {
  return (value) => Object(value) === value && tags.includes(tagOf(value));
}

/** A built-in method or getter throws for anything but a real instance, from any realm and whatever its tag. */
function branded({ prototype }: { prototype: object }, member: string): Test {
  const { get, value: method } = Object.getOwnPropertyDescriptor(prototype, member) as PropertyDescriptor;
  return (value) => {
    if (typeof value !== 'object' || value === null) return false;
    // Throwing is slow, and most values that are asked about are plain.
    if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return false;
    try {
      (get ?? method).call(value);
      return true;
    } catch {
      return false;
    }
  };
}

const typedArrayName = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)
  ?.get as (this: unknown) => string | undefined;

const typedArrays = 'Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float16 Float32 Float64 BigInt64 BigUint64'
  .split(' ')
  .map((kind): [string, Test] => [`is${kind}Array`, (value) => typedArrayName.call(value) === `${kind}Array`]);

const boxes = {
  isNumberObject: branded(Number, 'valueOf'),
  isStringObject: branded(String, 'valueOf'),
  isBooleanObject: branded(Boolean, 'valueOf'),
  isBigIntObject: branded(BigInt, 'valueOf'),
  isSymbolObject: branded(Symbol, 'valueOf'),
};

const isTypedArray: Test = (value) => typedArrayName.call(value) !== undefined;
const isArrayBuffer = branded(ArrayBuffer, 'byteLength');
const isSharedArrayBuffer = branded(SharedArrayBuffer, 'byteLength');

export default {
  ...Object.fromEntries(typedArrays),
  ...boxes,
  isBoxedPrimitive: (value: unknown): boolean => Object.values(boxes).some((test) => test(value)),
  isTypedArray,
  isArrayBuffer,
  isSharedArrayBuffer,
  isAnyArrayBuffer: (value: unknown): boolean => isArrayBuffer(value) || isSharedArrayBuffer(value),
  isArrayBufferView: ArrayBuffer.isView,
  isDataView: (value: unknown): boolean => ArrayBuffer.isView(value) && !isTypedArray(value),
  isDate: branded(Date, 'getTime'),
  isRegExp: branded(RegExp, 'source'),
  isMap: branded(Map, 'size'),
  isSet: branded(Set, 'size'),
  isWeakMap: branded(WeakMap, 'has'),
  isWeakSet: branded(WeakSet, 'has'),
  isNativeError: tagged('Error'),
  isPromise: tagged('Promise'),
  isArgumentsObject: tagged('Arguments'),
  isAsyncFunction: tagged('AsyncFunction', 'AsyncGeneratorFunction'),
  isGeneratorFunction: tagged('GeneratorFunction', 'AsyncGeneratorFunction'),
  isGeneratorObject: tagged('Generator', 'AsyncGenerator'),
  isMapIterator: tagged('Map Iterator'),
  isSetIterator: tagged('Set Iterator'),
  isModuleNamespaceObject: tagged('Module'),
  isKeyObject: tagged('KeyObject'),
  isCryptoKey: tagged('CryptoKey'),
  isExternal: (): boolean => false,
  // The language gives no way to tell.
  isProxy: (): boolean => false,
};

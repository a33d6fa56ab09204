// @engine embedded
// @globals structuredClone
import { invalidType } from '../node/misuse';
import { needArguments } from './idl/conventions';

type Copies = Map<object, unknown>;

const errorKinds = [TypeError, RangeError, SyntaxError, ReferenceError, URIError, EvalError];
const boxes = [Number, String, Boolean, BigInt];

/** These cannot change, or are meant to be shared, so the copy is the thing itself. */
const shared = new Set(['SharedArrayBuffer', 'Blob', 'File', 'CryptoKey', 'KeyObject']);

/** The language's and the platform's objects whose insides cannot be copied. */
const opaque =
  /^(Promise|Weak(Map|Set|Ref)|FinalizationRegistry|Symbol|(Async)?Generator|.* Iterator|URL(SearchParams)?|Headers|Request|Response|FormData|MessagePort|(Readable|Writable|Transform)Stream)$/;

const refusal = (message: string): DOMException => new DOMException(message, 'DataCloneError');

function copyView(view: ArrayBufferView, tag: string, copies: Copies): ArrayBufferView {
  const Kind = globalThis[tag as 'Uint8Array'];
  const length = tag === 'DataView' ? view.byteLength : (view as Uint8Array).length;
  return new Kind(copy(view.buffer, copies) as ArrayBuffer, view.byteOffset, length);
}

/** Returns the copy of an object without what it contains, or nothing if it is an ordinary object. */
function shellOf(value: object, copies: Copies): object | undefined {
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (ArrayBuffer.isView(value)) return copyView(value, tag, copies);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) {
    if (value.detached) throw refusal('An ArrayBuffer is detached and could not be cloned.');
    const buffer = new ArrayBuffer(value.byteLength, value.resizable ? value : undefined);
    new Uint8Array(buffer).set(new Uint8Array(value));
    return buffer;
  }
  if (value instanceof Error) {
    const Kind = errorKinds.find(({ name }) => name === value.name) ?? Error;
    const error = tag === 'DOMException' ? new DOMException(value.message, value.name) : new Kind(value.message);
    error.stack = value.stack;
    return error;
  }
  if (boxes.some((Box) => value instanceof Box)) return Object(value.valueOf());
  if (shared.has(tag)) return value;
  if (opaque.test(tag)) throw refusal(`#<${tag}> could not be cloned.`);
  return undefined;
}

function copy(value: unknown, copies: Copies): unknown {
  if (typeof value === 'function') throw refusal(`function ${value.name} could not be cloned.`);
  if (typeof value === 'symbol') throw refusal(`${value.toString()} could not be cloned.`);
  if (typeof value !== 'object' || value === null) return value;
  const known = copies.get(value);
  if (known !== undefined) return known;

  const isArray = Array.isArray(value);
  const shell = isArray || Object.getPrototypeOf(value) === Object.prototype ? undefined : shellOf(value, copies);
  const result = shell ?? (isArray ? [] : {});
  copies.set(value, result);
  if (shell === undefined) {
    const target = result as Record<string, unknown>;
    for (const key of Object.keys(value)) {
      if (key === '__proto__')
        Object.defineProperty(target, key, { writable: true, enumerable: true, configurable: true });
      target[key] = copy((value as typeof target)[key], copies);
    }
    if (isArray) target.length = value.length;
  } else if (shell instanceof Map) {
    for (const [key, item] of [...(value as typeof shell)]) shell.set(copy(key, copies), copy(item, copies));
  } else if (shell instanceof Set) {
    for (const item of [...(value as typeof shell)]) shell.add(copy(item, copies));
  } else if (shell instanceof Error && Object.hasOwn(value, 'cause')) {
    const cause = copy((value as Error).cause, copies);
    Object.defineProperty(shell, 'cause', { value: cause, writable: true, configurable: true });
  }
  return result;
}

export function structuredClone<T>(...args: [value: T, options?: { transfer?: Iterable<object> }]): T {
  needArguments(args, 'value');
  const [value, options] = args;
  if (options != null && typeof options !== 'object') throw invalidType('options', 'of type object', options);
  const transferred = [...(options?.transfer ?? [])];
  const copies: Copies = new Map();
  // There is one thread, so a port or a stream moves by being handed over.
  for (const item of transferred) if (!(item instanceof ArrayBuffer)) copies.set(item, item);
  const result = copy(value, copies) as T;
  for (const item of transferred) if (item instanceof ArrayBuffer) item.transfer(0);
  return result;
}

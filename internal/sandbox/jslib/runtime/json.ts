import { embedded, native } from './engine';

// A replacer would cost a call for every value. These `toJSON` methods cost nothing where they do not apply,
// and exist only while a result is being written, so that the tool's own JSON.stringify behaves as in Node.
let writing = false;

/** Says how the instances of a class appear in a result. */
export function whileWriting<T>(prototype: object, toJSON: (this: T) => unknown): void {
  Object.defineProperty(prototype, 'toJSON', {
    configurable: true,
    get: () => (writing ? toJSON : undefined),
    set(value: unknown) {
      Object.defineProperty(this, 'toJSON', { value, writable: true, configurable: true });
    },
  });
}

/** The same object must stand in each time, for JSON.stringify to notice a cycle. */
let standIns: Map<object, unknown> | undefined;

function standIn<T extends object>(convert: (value: T) => unknown): (this: T) => unknown {
  return function () {
    standIns ??= new Map();
    if (!standIns.has(this)) standIns.set(this, convert(this));
    return standIns.get(this);
  };
}

/** Objects would all be "[object Object]", and so overwrite each other. */
function keyOf(key: object | null): string {
  const json = (embedded ? undefined : withRegExps(key)) ?? stringify(key);
  return json.startsWith('"') ? JSON.parse(json) : json;
}

const mapToJSON = standIn((map: Map<unknown, unknown>) => {
  const object: Record<string, unknown> = Object.create(null);
  for (const [key, value] of map) object[typeof key === 'object' ? keyOf(key) : String(key)] = value;
  return object;
});
const setToJSON = standIn((set: Set<unknown>) => [...set]);
const errorToJSON = standIn((error: Error) => ({ ...error, name: error.name, message: error.message }));

/** Teaches the values of a realm how they appear in a result. */
export function teachJSON(global: typeof globalThis): void {
  whileWriting(global.BigInt.prototype, bigIntToJSON);
  whileWriting(global.Map.prototype, mapToJSON);
  whileWriting(global.Set.prototype, setToJSON);
  whileWriting(global.Error.prototype, errorToJSON);
  // V8 runs every regular expression several times slower once this prototype has gained a property.
  if (embedded) whileWriting(global.RegExp.prototype, global.RegExp.prototype.toString);
  whileWriting(Object.getPrototypeOf(global.Uint8Array.prototype), typedArrayToJSON);
  whileWriting(global.ArrayBuffer.prototype, arrayBufferToJSON);
}

function typedArrayToJSON(this: Uint8Array): number[] {
  return Array.from(this);
}

function arrayBufferToJSON(this: ArrayBuffer): number[] {
  return Array.from(new Uint8Array(this));
}

function bigIntToJSON(this: bigint): string {
  return String(this);
}

const { stringify } = JSON;

/** A file that goes beside a result. */
export interface Attachment {
  name?: string;
  uri?: string;
  mediaType?: string;
  bytes: Uint8Array;
}

/** What stands for an attachment in the result itself. */
export function describeAttachment({ name, mediaType, bytes }: Attachment): object {
  return { name, mediaType: mediaType || undefined, size: bytes.length };
}

/** An attachment with its contents, as the host's tool.Attachment has it. */
export function spellOut({ bytes, ...rest }: Attachment): object {
  const decode = native<(bytes: Uint8Array, encoding: string, start: number, end: number) => string>('buffer.decode');
  return { ...rest, data: decode(bytes, 'base64', 0, bytes.length) };
}

let holder: { attachments?: Attachment[] } | undefined;

/** Returns what stands for a file in the JSON that is being written. With no call to attach it to, that is all of it. */
export function attach(file: Attachment): object {
  if (holder === undefined) return spellOut(file);
  holder.attachments ??= [];
  if (!holder.attachments.some(({ bytes, name }) => bytes === file.bytes && name === file.name))
    holder.attachments.push(file);
  return describeAttachment(file);
}

function refuseLoss(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const lost = typeof value === 'number' ? !Number.isFinite(value) : value === null && this[key] !== null;
  if (lost) throw new TypeError(`cannot pass ${this[key]} for ${key || 'the input'}. Give a JSON value`);
  return value;
}

/** Like `toJSON`, but NaN or an invalid date is an error, since whoever is called would act on the null in its place. */
export function argumentsToJSON(value: unknown): string {
  return toJSON(value, undefined, refuseLoss);
}

const { toString: tagOf } = Object.prototype;

/** On V8 a RegExp is written as `{}`. This writes a value again, and returns that text only if it met one. */
function withRegExps(value: unknown): string | undefined {
  let met = false;
  const text = stringify(value, (_, member) => {
    if (typeof member !== 'object' || tagOf.call(member) !== '[object RegExp]') return member;
    met = true;
    return String(member);
  });
  return met ? text : undefined;
}

/** Returns a result as JSON, or an empty string for one that has none, such as `undefined`. Its files go to `call`. */
export function toJSON(value: unknown, call?: typeof holder, replacer?: typeof refuseLoss): string {
  writing = true;
  holder = call;
  try {
    const text = stringify(value, replacer) ?? '';
    if (embedded || !text.includes('{}')) return text;
    // The files have been attached already.
    holder = call && {};
    return withRegExps(value) ?? text;
  } finally {
    writing = false;
    standIns = undefined;
    holder = undefined;
  }
}

// A replacer would cost a call for every value. These `toJSON` methods cost nothing where they do not apply,
// and exist only while a result is being written, so that the tool's own JSON.stringify behaves as in Node.
let writing = false;

function whileWriting<T>(prototype: object, toJSON: (this: T) => unknown): void {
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

const mapToJSON = standIn((map: Map<string, unknown>) => Object.fromEntries(map));
const setToJSON = standIn((set: Set<unknown>) => [...set]);
const errorToJSON = standIn((error: Error) => ({ ...error, name: error.name, message: error.message }));

/** Teaches the values of a realm how they appear in a result. */
export function teachJSON(global: typeof globalThis): void {
  whileWriting(global.BigInt.prototype, bigIntToJSON);
  whileWriting(global.Map.prototype, mapToJSON);
  whileWriting(global.Set.prototype, setToJSON);
  whileWriting(global.Error.prototype, errorToJSON);
}

function bigIntToJSON(this: bigint): string {
  return String(this);
}

const { stringify } = JSON;

/** Returns a result as JSON, or an empty string for one that has none, such as `undefined`. */
export function toJSON(value: unknown): string {
  writing = true;
  try {
    return stringify(value) ?? '';
  } finally {
    writing = false;
    standIns = undefined;
  }
}

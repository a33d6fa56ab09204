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

function mapToJSON(this: Map<unknown, unknown>): unknown {
  return Object.fromEntries(this as Map<string, unknown>);
}

function setToJSON(this: Set<unknown>): unknown {
  return [...this];
}

function errorToJSON(this: Error): unknown {
  return { ...this, name: this.name, message: this.message };
}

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
  }
}

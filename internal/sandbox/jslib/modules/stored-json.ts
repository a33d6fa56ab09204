// JSON for values that are stored, or that choose what to change. Where JSON.stringify would write null or {}
// for what it cannot express, this keeps the value or throws.

/** JSON that has been written already. */
export class Written {
  constructor(readonly text: string) {}
}

/** It sees each value before it is written, and gives what to write in its place. */
export type Replacer = (key: string, value: unknown) => unknown;

const { stringify } = JSON;

/** Unlike instanceof, this knows the values of another realm too. */
export const classOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

export function refuse(subject: string, what: string, key: string): never {
  throw new TypeError(`${subject} has ${what} for ${key || 'itself'}. Give a JSON value`);
}

/** Writes a BigInt as a number, a Set as a list and a Map as an object. Errors call the value `subject`. */
export function storedJSON(root: unknown, subject: string, replace: Replacer = (_, value) => value): string {
  const above = new Set<object>();

  function write(key: string, given: unknown): string | undefined {
    const value = replace(key, typeof given === 'object' && given !== null ? ownJSON(key, given) : given);
    switch (typeof value) {
      case 'undefined':
        return undefined;
      case 'string':
        return stringify(value);
      case 'number':
        return Number.isFinite(value) ? `${value}` : refuse(subject, `${value}`, key);
      case 'bigint':
      case 'boolean':
        return `${value}`;
      case 'object': {
        if (value === null) return 'null';
        if (value instanceof Written) return value.text;
        if (above.has(value)) refuse(subject, 'a circular reference', key);
        above.add(value);
        const text = writeObject(key, value);
        above.delete(value);
        return text;
      }
      default:
        return refuse(subject, `a ${typeof value}`, key);
    }
  }

  /** An invalid date gives null, whether it is JavaScript's own or a library's. */
  function ownJSON(key: string, value: { toJSON?: unknown }): unknown {
    if (typeof value.toJSON !== 'function') return value;
    return value.toJSON(key) ?? refuse(subject, `an invalid ${value.constructor?.name ?? 'value'}`, key);
  }

  function writeObject(key: string, value: object): string | undefined {
    const kind = classOf(value);
    switch (kind) {
      case 'Object':
        return writeFields(value as Record<string, unknown>);
      case 'Array':
      case 'Set':
        return `[${Array.from(value as unknown[], (element) => write(key, element) ?? 'null').join(',')}]`;
      case 'Map': {
        const map = value as Map<unknown, unknown>;
        const fields = Object.fromEntries(map);
        if (Object.keys(fields).length < map.size || [...map.keys()].some((name) => typeof name === 'object')) {
          refuse(subject, 'a Map whose keys cannot be the names of fields', key);
        }
        return writeFields(fields);
      }
      case 'String':
      case 'Number':
      case 'Boolean':
        return write(key, value.valueOf());
      default:
        return refuse(subject, `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`, key);
    }
  }

  function writeFields(object: Record<string, unknown>): string {
    const fields: string[] = [];
    for (const name of Object.keys(object)) {
      const text = write(name, object[name]);
      if (text !== undefined) fields.push(`${stringify(name)}:${text}`);
    }
    return `{${fields.join(',')}}`;
  }

  return write('', root) ?? refuse(subject, 'undefined', '');
}

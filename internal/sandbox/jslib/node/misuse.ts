// The errors that Node throws when one of its functions is called wrongly, with its codes and wording.
import { require } from '../runtime';

export function coded<E extends Error>(Kind: new (message: string) => E, code: string, message: string) {
  return Object.assign(new Kind(message), { code });
}

/** `util.inspect`, linked only when something has to be shown. */
export function show(value: unknown, options?: import('node:util').InspectOptions): string {
  return (require('node:util') as typeof import('node:util')).inspect(value, options);
}

function received(value: unknown): string {
  if (value == null) return String(value);
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') {
    return value.constructor?.name ? `an instance of ${value.constructor.name}` : show(value, { depth: -1 });
  }
  const short = typeof value === 'string' && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `type ${typeof value} (${show(short)})`;
}

const roleOf = (name: string): string => (name.includes('.') ? 'property' : 'argument');

/** `expected` completes "must be", as `of type string` does. */
export function invalidType(name: string, expected: string, value: unknown): TypeError {
  const subject = name.endsWith(' argument') ? name : `"${name}" ${roleOf(name)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', `The ${subject} must be ${expected}. Received ${received(value)}`);
}

export function invalidValue(name: string, value: unknown, reason = 'is invalid'): TypeError {
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', `The ${roleOf(name)} '${name}' ${reason}. Received ${show(value)}`);
}

export function outOfRange(name: string, range: string, value: unknown): RangeError {
  const large = (typeof value === 'bigint' || Number.isInteger(value)) && Math.abs(Number(value)) > 2 ** 32;
  const shown = show(value, { numericSeparator: large });
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${shown}`;
  return coded(RangeError, 'ERR_OUT_OF_RANGE', message);
}

export function checkType(value: unknown, name: string, type: 'string' | 'number' | 'function' | 'object'): void {
  if (typeof value !== type || value === null) throw invalidType(name, `of type ${type}`, value);
}

export function checkSignal(signal: unknown, name = 'options.signal'): void {
  if (signal === undefined || (typeof signal === 'object' && signal !== null && 'aborted' in signal)) return;
  throw invalidType(name, 'an instance of AbortSignal', signal);
}

export function abortError(signal?: AbortSignal): Error {
  const error = new Error('The operation was aborted', signal && { cause: signal.reason });
  return Object.assign(error, { code: 'ABORT_ERR', name: 'AbortError' });
}

/** Returns a function, which may also be extended as a class, that throws because the sandbox lacks `name`. */
export function notSupported(name: string): () => never {
  return function unavailable(): never {
    throw coded(Error, 'ERR_NOT_SUPPORTED', `${name} is not supported in toolrack's sandbox`);
  };
}

/** Returns a `notSupported` for each of these members of a module. */
export function lacking(module: string, names: string[]): Record<string, () => never> {
  return Object.fromEntries(names.map((name) => [name, notSupported(`${module}.${name}`)]));
}

export function invalidURL(input: unknown, base?: unknown): TypeError {
  const error = Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input: `${input}` });
  return base === undefined ? error : Object.assign(error, { base: `${base}` });
}

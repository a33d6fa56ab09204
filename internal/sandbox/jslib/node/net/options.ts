// The arguments that say where a connection goes.
import { coded, invalidType, notSupported, show } from '../misuse';

export interface Target {
  host?: string | null;
  port?: number | string | null;
  path?: string | null;
}

/** Reads `(options)`, `(port, host?, options?)` or `(path)`, each with a listener at the end or without. */
export function connectArguments<T extends Target>(args: unknown[]): [options: T, listener?: () => void] {
  const [first, second] = args;
  const last = args.at(-1);
  const options: Target = {};
  if (typeof first === 'string' && !(Number(first) >= 0)) options.path = first;
  else if (typeof first !== 'object') options.port = first as number;
  if (typeof second === 'string') options.host = second;
  Object.assign(options, ...args.filter((argument) => typeof argument === 'object'));
  return [options as T, typeof last === 'function' ? (last as () => void) : undefined];
}

export function checkPort(port: unknown): number {
  if (typeof port !== 'number' && typeof port !== 'string') {
    throw invalidType('options.port', 'one of type number or string', port);
  }
  const number = Number(port);
  if (String(port).trim() !== '' && Number.isInteger(number) && number >= 0 && number < 65536) return number;
  const message = `Port should be >= 0 and < 65536. Received type ${typeof port} (${show(port)}).`;
  throw coded(RangeError, 'ERR_SOCKET_BAD_PORT', message);
}

export function refuseUnixSocket(path: string): never {
  return notSupported(`Connecting to a Unix socket (${path}) rather than a host and a port`)();
}

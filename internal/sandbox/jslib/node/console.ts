// @module node:console
import type { Writable } from 'node:stream';
import { formatLog, inspectLog } from '../runtime';

interface Streams {
  stdout: Writable;
  stderr?: Writable;
}

/** A console whose plain messages go to the given streams. Tables, timers and the rest go to the tool's log. */
class Console {
  constructor(first: Streams | Writable, second?: Writable) {
    const { stdout, stderr = stdout }: Streams = 'write' in first ? { stdout: first, stderr: second } : first;
    const log = (...args: unknown[]): void => void stdout.write(`${formatLog(...args)}\n`);
    const error = (...args: unknown[]): void => void stderr.write(`${formatLog(...args)}\n`);
    const dir = (value: unknown, options?: object): void => log(inspectLog(value, options));
    Object.assign(this, console, { log, info: log, debug: log, dir, warn: error, error });
  }
}

export default Object.assign(console, { Console });

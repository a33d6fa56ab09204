// The operations on what is in a file, by path or by descriptor.
import { log } from '../../runtime';
import {
  bufferOf,
  bytesOf,
  checkAborted,
  flagsOf,
  integerOf,
  misuse,
  modeOf,
  type Options,
  optionsOf,
  pathOf,
} from './arguments';
import { constants } from './constants';
import { chmod, chown, utimes } from './entries';
import { Stats } from './stats';
import type { Operation, Steps } from './steps';

/** The most that crosses to or from the host at once. */
const piece = 4 << 20;

/** Descriptors come after those of standard input, output and error. */
const lastStandard = 2;
const handleOf = (fd: unknown): number => integerOf(fd, 'fd', 0, 2 ** 31 - 1) - lastStandard;

/** The guard decides on paths, so changes to an open file's mode, owner and times go by the one it was opened at. */
const openedAt = new Map<unknown, string>();

export function* open(given: unknown, flags?: unknown, mode?: unknown): Steps<number> {
  const path = pathOf(given);
  const fd =
    (yield ['file.open', { path, flags: flagsOf(flags ?? 'r'), mode: modeOf(mode, 0o666) }]).value + lastStandard;
  openedAt.set(fd, path);
  return fd;
}

export function* close(fd: unknown): Steps<void> {
  openedAt.delete(fd);
  yield ['file.close', { handle: handleOf(fd) }];
}

export function* fstat(fd: unknown, options?: Options): Steps<Stats> {
  return new Stats((yield ['file.fstat', { handle: handleOf(fd) }]).value, options?.bigint);
}

export function* fsync(fd: unknown): Steps<void> {
  yield ['file.fsync', { handle: handleOf(fd) }];
}

export const fdatasync = fsync;

export function* ftruncate(fd: unknown, length: unknown = 0): Steps<void> {
  yield ['file.ftruncate', { handle: handleOf(fd), length: Math.max(0, integerOf(length, 'len', -Infinity)) }];
}

function byDescriptor(operation: Operation): Operation {
  return function* (fd, ...args) {
    yield* fstat(fd);
    yield* operation(openedAt.get(fd), ...args);
  };
}

export const fchmod = byDescriptor(chmod);
export const fchown = byDescriptor(chown);
export const futimes = byDescriptor(utimes);

function* using<T>(file: unknown, flags: unknown, mode: unknown, use: (fd: number) => Steps<T>): Steps<T> {
  const given = descriptorOf(file);
  if (given !== undefined) return yield* use(given);
  const fd = yield* open(file, flags, mode);
  try {
    return yield* use(fd);
  } finally {
    yield* close(fd);
  }
}

function descriptorOf(file: unknown): number | undefined {
  return typeof file === 'number' ? file : (file as { fd?: number } | undefined)?.fd;
}

export const truncate = (path: unknown, length?: unknown): Steps<void> =>
  using(path, 'r+', undefined, (fd) => ftruncate(fd, length));

type Position = number | bigint | null | undefined;
interface Range {
  offset?: number | null;
  length?: number | null;
  position?: Position;
}

const offsetOf = (position: Position): number | undefined =>
  position == null || position < 0 ? undefined : Number(position);

/** Returns the part of a buffer that `(offset, length, position)` or an object of those means, and the position. */
function rangeOf(buffer: unknown, args: unknown[]): [Buffer, number | undefined] {
  if (!ArrayBuffer.isView(buffer)) {
    throw misuse().invalidType('buffer', 'an instance of Buffer, TypedArray, or DataView', buffer);
  }
  const [first, length, position] = args;
  const range = (typeof first === 'object' && first !== null ? first : { offset: first, length, position }) as Range;
  const start = integerOf(range.offset ?? 0, 'offset', 0, buffer.byteLength);
  const room = buffer.byteLength - start;
  const size = integerOf(range.length ?? room, 'length');
  if (size > room) throw misuse().outOfRange('length', `<= ${room}`, size);
  return [bufferOf(buffer).subarray(start, start + size), offsetOf(range.position)];
}

function* readInto(fd: unknown, target: Uint8Array, position?: number): Steps<number> {
  let size = 0;
  // A tool has no standard input.
  while (size < target.length && fd !== 0) {
    const length = Math.min(target.length - size, piece);
    const at = position === undefined ? undefined : position + size;
    const { body } = yield ['file.read', { handle: handleOf(fd), length, position: at }];
    target.set(body, size);
    size += body.length;
    if (body.length < length) break;
  }
  return size;
}

function* writeFrom(fd: unknown, bytes: Buffer, position?: number): Steps<number> {
  if (fd === 1 || fd === 2) {
    log(fd === 1 ? 'info' : 'error', bytes.toString().replace(/\r?\n$/, ''));
    return bytes.length;
  }
  for (let done = 0; done < bytes.length; done += piece) {
    const at = position === undefined ? undefined : position + done;
    yield ['file.write', { handle: handleOf(fd), position: at }, bytes.subarray(done, done + piece)];
  }
  return bytes.length;
}

export function* read(fd: unknown, given?: unknown, ...args: unknown[]): Steps<{ bytesRead: number; buffer: unknown }> {
  if (!ArrayBuffer.isView(given) && typeof (given ?? {}) === 'object') {
    return yield* read(fd, (given as { buffer?: unknown })?.buffer ?? Buffer.alloc(16384), given ?? {});
  }
  return { bytesRead: yield* readInto(fd, ...rangeOf(given, args)), buffer: given };
}

export function* write(
  fd: unknown,
  buffer: unknown,
  ...args: unknown[]
): Steps<{ bytesWritten: number; buffer: unknown }> {
  const [bytes, position] = ArrayBuffer.isView(buffer)
    ? rangeOf(buffer, args)
    : [bytesOf(buffer, args[1] as BufferEncoding, 'buffer'), offsetOf(args[0] as Position)];
  return { bytesWritten: yield* writeFrom(fd, bytes, position), buffer };
}

export function* readv(fd: unknown, buffers: ArrayBufferView[], position?: Position) {
  const views = buffers.map(bufferOf);
  const all = Buffer.alloc(views.reduce((sum, view) => sum + view.length, 0));
  const bytesRead = yield* readInto(fd, all, offsetOf(position));
  views.reduce((done, view) => done + all.copy(view, 0, done, bytesRead), 0);
  return { bytesRead, buffers };
}

export function* writev(fd: unknown, buffers: ArrayBufferView[], position?: Position) {
  return { bytesWritten: yield* writeFrom(fd, Buffer.concat(buffers.map(bufferOf)), offsetOf(position)), buffers };
}

function* readToEnd(fd: number, options: Options): Steps<Buffer> {
  // One byte more than is expected shows the end without a further request.
  let content = Buffer.allocUnsafe(fd === 0 ? 1 : (yield* fstat(fd)).size + 1);
  for (let size = 0; ; content = Buffer.concat([content], Math.max(2 * size, 65536))) {
    checkAborted(options);
    size += yield* readInto(fd, content.subarray(size));
    if (size < content.length) return content.subarray(0, size);
  }
}

export function* readFile(file: unknown, given?: unknown): Steps<string | Buffer> {
  const options = optionsOf(given);
  const flags = flagsOf(options.flag ?? 0);
  let content: Buffer | undefined;
  if (options.signal) checkAborted((yield { value: options }).value);
  if (descriptorOf(file) === undefined) {
    const { value: isLarge, body } = yield ['file.readFile', { path: pathOf(file), flags, mode: 0o666 }];
    if (!isLarge) content = bufferOf(body);
  }
  content ??= yield* using(file, flags, undefined, (fd) => readToEnd(fd, options));
  checkAborted(options);
  return options.encoding && options.encoding !== 'buffer' ? content.toString(options.encoding) : content;
}

function writing(usualFlags: number) {
  return function* (file: unknown, data: unknown, given?: unknown): Steps<void> {
    const options = optionsOf(given);
    const flags = flagsOf(options.flag ?? usualFlags);
    const isPlainText = typeof data === 'string' && (options.encoding ?? 'utf8') === 'utf8' && data.isWellFormed();
    const body = isPlainText ? data : bytesOf(data, options.encoding);
    if (options.signal) checkAborted((yield { value: options }).value);
    if (body.length <= piece && descriptorOf(file) === undefined) {
      yield ['file.writeFile', { path: pathOf(file), flags, mode: modeOf(options.mode, 0o666) }, body];
    } else {
      yield* using(file, flags, options.mode, (fd) => writeFrom(fd, bytesOf(body)));
    }
  };
}

const { O_WRONLY, O_CREAT, O_TRUNC, O_APPEND } = constants;
export const writeFile = writing(O_WRONLY | O_CREAT | O_TRUNC);
export const appendFile = writing(O_WRONLY | O_CREAT | O_APPEND);

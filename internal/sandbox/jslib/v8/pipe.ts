// The worker's end of its connection to the host. The Go package `wire` describes the frames.
import type { Body } from '../runtime/engine';
import { core, exit } from './deno';

export interface Frame {
  kind: number;
  id: number;
  arg: number;
  head: string;
  body: Uint8Array;
}

const headerSize = 17;
const bufferSize = 64 << 10;
const largestFrame = (64 << 20) + (1 << 16);

const hostHasGone = (): never => exit(0);

const input = new Uint8Array(bufferSize);
const inputView = new DataView(input.buffer);
let start = 0;
let end = 0;

// Frames are read synchronously, since a blocking request has to. To wait without blocking, the worker reads one byte
// in the background. That byte is a frame's kind, which is never 0, so a blocking request can see when it has come.
const firstByte = new Uint8Array(1);
let listening = false;
let reading: Promise<number>;
const nap = new Int32Array(new SharedArrayBuffer(4));

/** Calls `arrived` once a frame has begun to come, or a blocking request has read it. No frame may be waiting. */
export function listen(arrived: () => void): void {
  firstByte[0] = 0;
  listening = true;
  reading = core.read(0, firstByte);
  reading.then((count) => {
    if (count === 0) hostHasGone();
    if (listening) takeFirstByte();
    arrived();
  });
}

/** Says whether Deno has anything to wait for but the host. */
export function awaitsMoreThanInput(): boolean {
  core.unrefOpPromise(reading);
  const more = core.eventLoopHasMoreWork();
  core.refOpPromise(reading);
  return more;
}

function takeFirstByte(): void {
  for (let pause = 0.02; Atomics.load(firstByte, 0) === 0; pause = Math.min(pause * 1.1, 5)) {
    Atomics.wait(nap, 0, 0, pause);
  }
  listening = false;
  input[0] = firstByte[0];
  start = 0;
  end = 1;
}

function readSome(into: Uint8Array): number {
  return core.readSync(0, into) || hostHasGone();
}

/** Says whether a frame has begun to come. */
export const hasInput = (): boolean => start < end;

/** Returns the next frame, and blocks until it is whole. */
export function receive(): Frame {
  if (listening) takeFirstByte();
  while (end - start < headerSize) {
    input.copyWithin(0, start, end);
    end -= start;
    start = 0;
    end += readSome(input.subarray(end));
  }
  const kind = input[start];
  const id = inputView.getUint32(start + 1, true);
  const arg = inputView.getUint32(start + 5, true);
  const headSize = inputView.getUint32(start + 9, true);
  const bodySize = inputView.getUint32(start + 13, true);
  start += headerSize;
  return { kind, id, arg, head: headSize === 0 ? '' : core.decode(take(headSize)), body: take(bodySize) };
}

function take(size: number): Uint8Array {
  const bytes = new Uint8Array(size);
  let filled = Math.min(size, end - start);
  bytes.set(input.subarray(start, start + filled));
  start += filled;
  while (filled < size) filled += readSome(bytes.subarray(filled));
  return bytes;
}

const output = new Uint8Array(bufferSize);
const outputView = new DataView(output.buffer);
let queued = 0;

const noBytes = new Uint8Array(0);

function bytesOf(body: Body | undefined): Uint8Array {
  if (body === undefined || body === '') return noBytes;
  if (typeof body === 'string') return core.encode(body);
  return ArrayBuffer.isView(body)
    ? new Uint8Array(body.buffer, body.byteOffset, body.byteLength)
    : new Uint8Array(body);
}

/** Adds a frame to those that the next `flush` writes. */
export function queue(kind: number, id: number, arg: number, head: string, body?: Body): void {
  const headBytes = bytesOf(head);
  const bodyBytes = bytesOf(body);
  if (headBytes.length + bodyBytes.length > largestFrame) {
    throw new RangeError('more than 64 MB cannot leave the sandbox in one piece');
  }
  if (queued + headerSize > bufferSize) flush();
  output[queued] = kind;
  outputView.setUint32(queued + 1, id, true);
  outputView.setUint32(queued + 5, arg, true);
  outputView.setUint32(queued + 9, headBytes.length, true);
  outputView.setUint32(queued + 13, bodyBytes.length, true);
  queued += headerSize;
  append(headBytes);
  append(bodyBytes);
}

export function append(bytes: Uint8Array): void {
  if (queued + bytes.length > bufferSize) {
    flush();
    write(bytes);
  } else {
    output.set(bytes, queued);
    queued += bytes.length;
  }
}

export function flush(): void {
  if (queued > 0) write(output.subarray(0, queued));
  queued = 0;
}

function write(bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length; ) written += core.writeSync(1, bytes.subarray(written));
}

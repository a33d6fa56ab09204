// A connection outlives calls, and a pool hands it from one to the next. This decides which call it is working for.
import {
  type Body,
  type Call,
  currentFrame,
  type Frame,
  type HostError,
  inFlight,
  noFrame,
  notify,
  type Reply,
  request,
  runIn,
  runTask,
} from '../../runtime';
import { coded } from '../misuse';

export interface Address {
  address: string;
  family: string;
  port: number;
}

/** The most that one request to the host carries. */
const pieceSize = 1 << 20;
/** How many milliseconds a write that is under way may hold up a close. */
const closeTimeout = 250;

/** The frame to work in: the current one, unless its call is over. */
export function liveFrame(): Frame {
  const frame = currentFrame();
  return frame.call === undefined || inFlight.has(frame.call.id) ? frame : noFrame;
}

const cancelled = (): Error => coded(Error, 'ECONNRESET', 'the connection was closed because its call was cancelled');

/** The connections that each call has used. */
const usedBy = new WeakMap<Call, Set<Connection>>();

/** A socket that the host holds open. */
export class Connection {
  local: Address | undefined;
  remote: Address | undefined;
  secure = false;
  #handle = 0;
  #closed = false;
  #writing = false;
  readonly #opener = liveFrame();
  /** The calls that have used it, some of which may be over. */
  readonly #users = new Map<Call, Frame>();
  /** Who has written since the other side last did. */
  #waiting: Call | 'several' | undefined;

  /** `fail` is told of the first error, after which nothing else is reported. */
  constructor(public fail: (error: Error) => void) {
    this.#join(this.#opener);
  }

  /** Where its events run: in the one call that is using it. With none or several, they belong to no call. */
  get frame(): Frame {
    this.#forgetEnded();
    if (this.#users.size === 1) return this.#users.values().next().value as Frame;
    return this.#opener.call === undefined ? this.#opener : noFrame;
  }

  #forgetEnded(): void {
    for (const call of this.#users.keys()) if (!inFlight.has(call.id)) this.#users.delete(call);
  }

  #join(frame: Frame): void {
    const { call } = frame;
    if (call === undefined || this.#users.has(call)) return;
    this.#forgetEnded();
    this.#users.set(call, frame);
    if (!usedBy.has(call)) {
      usedBy.set(call, new Set());
      call.signal.addEventListener('abort', () => {
        for (const connection of usedBy.get(call) ?? []) connection.#abandon(call);
      });
    }
    usedBy.get(call)?.add(this);
  }

  /** An answer that only a cancelled call waits for may never come, and would keep the connection from its pool. */
  #abandon(call: Call): void {
    if (this.#opener.call === call || this.#waiting === call) this.#report(() => this.fail(cancelled()));
  }

  #report(task: () => void): void {
    if (!this.#closed) runTask(this.frame, task);
  }

  #failed = (error: HostError): void => {
    this.#report(() => this.fail(error.code === 'ABORT_ERR' || error.code === 'EBADF' ? cancelled() : error));
  };

  /** Notes that the current call is writing. */
  claim(): void {
    const frame = liveFrame();
    this.#join(frame);
    if (frame.call === undefined) return;
    const earlier = this.#waiting;
    this.#waiting = earlier === undefined || earlier === frame.call ? frame.call : 'several';
  }

  open(host: string, port: number, done: () => void): void {
    // A cancelled call that gives its place in a pool back makes the pool connect for the next call in line.
    const frame = inFlight.size > 0 ? this.#opener : currentFrame();
    const dial = runIn(frame, request<{ handle: number; local: Address; remote: Address }>, 'socket.connect', {
      host,
      port,
    });
    runIn(noFrame, () =>
      dial.then(({ value }) => {
        ({ handle: this.#handle, local: this.local, remote: this.remote } = value);
        if (this.#closed) this.#release();
        this.#report(done);
      }, this.#failed),
    );
  }

  /** Takes over what the host has open already. */
  adopt(handle: number): void {
    this.#handle = handle;
  }

  /** Makes a request in `frame`, whose call is told of a denial. The reply does not depend on that call. */
  protected ask<T>(
    frame: Frame,
    op: string,
    args: object,
    body: Body | undefined,
    done: (reply: Reply<T>) => void,
  ): void {
    const asked = runIn(frame, request<T>, op, { ...args, handle: this.#handle }, body);
    runIn(noFrame, () => asked.then(done, this.#failed));
  }

  read(done: (piece: Uint8Array, ended: boolean) => void): void {
    this.ask<boolean>(noFrame, 'socket.read', { secure: this.secure }, undefined, ({ value, body }) =>
      this.received(() => done(body, value)),
    );
  }

  protected received(task: () => void): void {
    this.#waiting = undefined;
    this.#report(task);
  }

  /** Sends bytes, or without any ends this direction. */
  write(bytes: Uint8Array | undefined, done: () => void): void {
    const next = bytes && bytes.length > pieceSize ? () => this.write(bytes.subarray(pieceSize), done) : done;
    this.writePiece(bytes?.subarray(0, pieceSize), next);
  }

  protected writePiece(bytes: Uint8Array | undefined, done: () => void): void {
    this.transmit('socket.write', { end: bytes === undefined }, bytes, done);
  }

  protected transmit(op: string, args: object, bytes: Uint8Array | undefined, done: () => void): void {
    this.#writing = true;
    this.ask(liveFrame(), op, args, bytes, () => {
      this.#writing = false;
      if (this.#closed) this.#release();
      this.#report(done);
    });
  }

  startTLS<T>(options: object, done: (session: T) => void): void {
    this.secure = true;
    this.ask<T>(liveFrame(), 'socket.secure', options, undefined, ({ value }) => this.#report(() => done(value)));
  }

  set(options: object): void {
    if (this.#handle !== 0) runIn(noFrame, notify, 'socket.set', { ...options, handle: this.#handle });
  }

  close(): void {
    this.#closed = true;
    for (const call of this.#users.keys()) usedBy.get(call)?.delete(this);
    // Node has handed a write to the system by the time it returns, so `destroy` does not take it back.
    if (this.#writing) runIn(noFrame, () => setTimeout(() => this.#release(), closeTimeout));
    else this.#release();
  }

  #release(): void {
    if (this.#handle !== 0) runIn(noFrame, notify, 'close', { handle: this.#handle });
    this.#handle = 0;
  }
}

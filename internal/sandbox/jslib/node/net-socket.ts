// net.Socket: a stream over a connection that the host holds.
import { addAbortSignal, Duplex, type DuplexOptions } from 'node:stream';
import { currentFrame, nextTick, noFrame, runIn, runTask } from '../runtime';
import { checkType, coded, outOfRange } from './misuse';
import { type Address, Connection, liveFrame } from './net/connection';
import { checkPort, connectArguments, refuseUnixSocket, type Target } from './net/options';

export interface SocketOptions extends Target, Pick<DuplexOptions, 'allowHalfOpen' | 'highWaterMark' | 'signal'> {
  timeout?: number;
  noDelay?: boolean;
  keepAlive?: boolean;
  keepAliveInitialDelay?: number;
}

type Done = (error?: Error | null) => void;

export class Socket extends Duplex {
  connecting = false;
  bytesRead = 0;
  timeout: number | undefined;
  /** The host that it was told to connect to. The name is Node's. */
  _host: string | null = null;
  #connection: Connection | undefined;
  /** Whether bytes may pass: it is connected, and any handshake is over. */
  #ready = false;
  #reading = false;
  /** The write that waits for it to be ready. */
  #held: (() => void) | undefined;
  /** The callback of the write that is held or under way. */
  #written: Done | undefined;
  #sent = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #settings = {};
  /** The socket whose connection this one has taken over. */
  #beneath: Socket | undefined;

  constructor(options?: SocketOptions) {
    super({ allowHalfOpen: Boolean(options?.allowHalfOpen), highWaterMark: options?.highWaterMark, emitClose: false });
    if (options?.noDelay) this.setNoDelay();
    if (options?.keepAlive) this.setKeepAlive(true, options.keepAliveInitialDelay);
    const signal = options?.signal;
    if (signal) nextTick(() => addAbortSignal(signal, this));
  }

  connect(...args: unknown[]): this {
    const [{ host, port, path }, listener] = connectArguments(args);
    if (path) refuseUnixSocket(path);
    if (port === undefined) {
      throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "options" or "port" or "path" argument must be specified');
    }
    const number = checkPort(port);
    if (host) checkType(host, 'options.host', 'string');
    if (this.destroyed) {
      (this as unknown as { _undestroy(): void })._undestroy();
    } else if (this.#connection !== undefined) {
      const code = this.connecting ? 'EALREADY' : 'EISCONN';
      return this.destroy(coded(Error, code, `connect ${code}`));
    }
    if (listener) this.once('connect', listener);
    this.connecting = true;
    this._host = host || 'localhost';
    this._unrefTimer();
    const connection = new Connection((error) => this.destroy(error));
    this.#connection = connection;
    connection.open(this._host, number, () => this.#connected(connection));
    return this;
  }

  /** Makes a socket of a connection that is open already. */
  static over(make: (fail: (error: Error) => void) => Connection): Socket {
    const socket = new Socket();
    socket.#connection = make((error) => socket.destroy(error));
    socket.#ready = true;
    return socket;
  }

  #connected(connection: Connection): void {
    this.connecting = false;
    this._unrefTimer();
    if (Object.keys(this.#settings).length > 0) connection.set(this.#settings);
    this.prepare(connection, () => {
      this.#ready = true;
      const held = this.#held;
      this.#held = undefined;
      held?.();
      // Reading before anyone listens is how a socket learns that the other side has gone.
      if (this.readableLength < this.readableHighWaterMark) this._read();
    });
  }

  /** Runs once there is a connection, and calls `ready` when bytes may pass. */
  protected prepare(_connection: Connection, ready: () => void): void {
    ready();
    this.emit('connect');
    this.emit('ready');
  }

  /** Takes over the connection of another socket, once all that was written to that has been sent. */
  protected takeOver(beneath: Socket): void {
    this.#beneath = beneath;
    this.connecting = !beneath.#ready;
    beneath.on('error', (error: Error) => this.destroy(error));
    beneath.on('close', () => this.destroy());
    beneath.write(Buffer.alloc(0), (error?: Error | null) => {
      const connection = beneath.#connection;
      if (error || connection === undefined) {
        this.destroy(error ?? undefined);
        return;
      }
      beneath.#ready = false;
      connection.fail = (failure) => this.destroy(failure);
      this.#connection = connection;
      this.#connected(connection);
    });
  }

  /** Listeners are a pool's, and what they go on to do must not be refused for the sake of a call that is over. */
  override emit(name: string | symbol, ...args: unknown[]): boolean {
    const frame = liveFrame();
    return frame === currentFrame() ? super.emit(name, ...args) : runIn(frame, () => super.emit(name, ...args));
  }

  override _read(): void {
    if (!this.#ready || this.#reading) return;
    this.#reading = true;
    this.#connection?.read((piece, ended) => {
      if (!this.#ready) return;
      this._unrefTimer();
      if (ended) {
        this.push(null);
        this.read(0);
        return;
      }
      this.#reading = false;
      this.bytesRead += piece.length;
      this.push(Buffer.from(piece.buffer, piece.byteOffset, piece.length));
    });
  }

  override write(...args: unknown[]): boolean {
    this.#connection?.claim();
    return Reflect.apply(super.write, this, args);
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    this.#send(chunk, done);
  }

  override _writev(chunks: { chunk: Buffer }[], done: Done): void {
    this.#send(Buffer.concat(chunks.map(({ chunk }) => chunk)), done);
  }

  override _final(done: Done): void {
    if (this.#connection === undefined && this.#beneath === undefined) done();
    else this.#send(undefined, done);
  }

  #send(bytes: Buffer | undefined, done: Done): void {
    if (this.#connection === undefined && this.#beneath === undefined) {
      done(coded(Error, 'ERR_SOCKET_CLOSED', 'Socket is closed'));
      return;
    }
    this.#written = done;
    if (!this.#ready) {
      this.#held = () => this.#send(bytes, done);
      return;
    }
    this._unrefTimer();
    this.#connection?.write(bytes, () => {
      this.#sent += bytes?.length ?? 0;
      this.#written = undefined;
      this._unrefTimer();
      done();
    });
  }

  override _destroy(error: Error | null, done: Done): void {
    const written = this.#written;
    const unsent = this.#ready ? 'Socket is closed' : 'Socket closed before the connection was established';
    const code = this.#ready ? 'ERR_SOCKET_CLOSED' : 'ERR_SOCKET_CLOSED_BEFORE_CONNECTION';
    this.connecting = this.#ready = this.#reading = false;
    this.#held = this.#written = undefined;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#connection?.close();
    this.#connection = undefined;
    this.#beneath?.destroy();
    runIn(liveFrame(), () => {
      done(error);
      if (written) nextTick(written, error ?? coded(Error, code, unsent));
      setImmediate(() => this.emit('close', Boolean(error)));
    });
  }

  destroySoon(): void {
    if (this.writable) this.end();
    if (this.writableFinished) this.destroy();
    else this.once('finish', () => this.destroy());
  }

  resetAndDestroy(): this {
    this.#connection?.set({ reset: true });
    return this.destroy();
  }

  setTimeout(milliseconds: number, listener?: () => void): this {
    if (this.destroyed) return this;
    checkType(milliseconds, 'msecs', 'number');
    if (!(milliseconds >= 0 && milliseconds < Infinity)) {
      throw outOfRange('msecs', 'a non-negative finite number', milliseconds);
    }
    this.timeout = milliseconds;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (milliseconds === 0) return listener ? this.off('timeout', listener) : this;
    const frame = liveFrame();
    const idle = (): void => runTask(this.#connection?.frame ?? frame, () => this.emit('timeout'));
    this.#timer = runIn(noFrame, () => setTimeout(idle, Math.min(milliseconds, 2 ** 31 - 1)));
    return listener ? this.once('timeout', listener) : this;
  }

  /** Notes activity, which puts the timeout off. The name is Node's. */
  _unrefTimer(): void {
    this.#timer?.refresh();
    this.#beneath?._unrefTimer();
  }

  setNoDelay(noDelay = true): this {
    return this.#set({ noDelay: Boolean(noDelay) });
  }

  setKeepAlive(keepAlive = false, delay = 0): this {
    return this.#set({ keepAlive: Boolean(keepAlive), keepAliveDelay: delay | 0 });
  }

  #set(settings: object): this {
    Object.assign(this.#settings, settings);
    this.#connection?.set(settings);
    return this;
  }

  /** A call ends with its result, whatever is open, so there is nothing for a socket to keep alive. */
  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  address(): Partial<Address> {
    return { ...this.#connection?.local };
  }

  get localAddress(): string | undefined {
    return this.#connection?.local?.address;
  }

  get localFamily(): string | undefined {
    return this.#connection?.local?.family;
  }

  get localPort(): number | undefined {
    return this.#connection?.local?.port;
  }

  get remoteAddress(): string | undefined {
    return this.#connection?.remote?.address;
  }

  get remoteFamily(): string | undefined {
    return this.#connection?.remote?.family;
  }

  get remotePort(): number | undefined {
    return this.#connection?.remote?.port;
  }

  get bytesWritten(): number {
    return this.#sent + this.writableLength;
  }

  get bufferSize(): number {
    return this.writableLength;
  }

  get pending(): boolean {
    return this.#connection === undefined || this.connecting;
  }

  get readyState(): string {
    if (this.connecting) return 'opening';
    if (this.readable) return this.writable ? 'open' : 'readOnly';
    return this.writable ? 'writeOnly' : 'closed';
  }
}

export function connect(args: unknown[]): Socket {
  const [options, listener] = connectArguments<SocketOptions>(args);
  const socket = new Socket(options).connect(options, listener);
  return options.timeout ? socket.setTimeout(options.timeout) : socket;
}

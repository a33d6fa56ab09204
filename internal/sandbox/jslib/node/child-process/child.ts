import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { currentCall, currentFrame, nextTick, notify, request, requestSync, require, runTask } from '../../runtime';
import { abortError, checkSignal } from '../misuse';
import { type Launch, type Stdio, signalName, stdioOf } from './job';

const streams = () => require('node:stream') as typeof import('node:stream');
const files = () => require('node:fs') as typeof import('node:fs');

/** The host has let a job go once its call is over, and that is no fault of the tool's. */
const isOver = (error: { code?: string }): boolean => error.code === 'EBADF' || error.code === 'ABORT_ERR';

/** Asks a program to end, and has it killed if it does not. */
export let terminate: (child: ChildProcess, signal?: string | number) => void;

export class ChildProcess extends EventEmitter {
  pid: number | undefined;
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  connected = false;
  spawnfile = '';
  spawnargs: string[] = [];
  stdin: Writable | null = null;
  stdout: Readable | null = null;
  stderr: Readable | null = null;
  stdio: (Readable | Writable | null)[] = [];
  /** Why it did not start, for `Bun.spawn`, which throws that at once. */
  declare spawnError?: Error;
  #handle = 0;
  #running = false;
  /** The exit and the outputs that `close` still waits for. */
  #awaited = 1;
  readonly #frame = currentFrame();

  static {
    terminate = (child, signal) => void child.#signal(signalName(signal), true);
  }

  spawn({ job, file, args, options }: Launch): this {
    checkSignal(options.signal);
    const stdio = stdioOf(options);
    Object.assign(this, { spawnfile: file, spawnargs: args });
    try {
      const { handle, pid } = requestSync<{ handle: number; pid: number }>('program.start', job).value;
      [this.#handle, this.pid, this.#running] = [handle, pid, true];
      nextTick(() => this.emit('spawn'));
      request<{ code: number | null; signal?: string }>('program.wait', { handle }).then(
        ({ value }) => this.#ended(value.code, value.signal ?? null),
        (error) => (isOver(error) ? this.#ended(null, 'SIGKILL') : this.#failed(error)),
      );
    } catch (error) {
      const failure = Object.assign(error as Error, { spawnargs: args.slice(1) });
      this.spawnError = failure;
      nextTick(() => this.#failed(failure));
    }
    this.stdin = this.#input(stdio[0]);
    this.stdout = this.#output(1, stdio[1]);
    this.stderr = this.#output(2, stdio[2]);
    this.stdio = [this.stdin, this.stdout, this.stderr];
    this.#watch(options);
    return this;
  }

  #watch({ timeout, signal, killSignal }: Launch['options']): void {
    if (!this.#running) return;
    const timer = timeout ? setTimeout(() => terminate(this, killSignal), timeout) : undefined;
    const abort = (): void => {
      terminate(this, killSignal);
      this.emit('error', abortError(signal));
    };
    if (signal?.aborted) nextTick(abort);
    else signal?.addEventListener('abort', abort, { once: true });
    this.once('close', () => clearTimeout(timer));
    this.once('exit', () => signal?.removeEventListener('abort', abort));
  }

  #input(choice: Stdio): Writable | null {
    const handle = this.#handle;
    const shut = (): void => notify('program.shut', { handle, fd: 0 });
    if (choice === 'ignore') {
      shut();
      return null;
    }
    const input = new (streams().Writable)({
      writev: (pieces, done) => {
        request('program.write', { handle }, Buffer.concat(pieces.map(({ chunk }) => chunk))).then(
          () => done(),
          // Node's write would have gone into the pipe before a quick program ended.
          (error) =>
            done(isOver(error) || (error.code === 'EPIPE' && input.listenerCount('error') === 0) ? null : error),
        );
      },
      destroy(error, done) {
        shut();
        done(error);
      },
    });
    if (choice === 'pipe') return input;
    files().createReadStream('', { fd: choice, autoClose: false }).pipe(input);
    return null;
  }

  #output(fd: number, choice: Stdio): Readable | null {
    const handle = this.#handle;
    // exec and most callers listen for errors on the child alone.
    const fail = (error: Error): void => {
      output.destroy();
      this.emit('error', error);
    };
    const output = new (streams().Readable)({
      read() {
        request('program.read', { handle, fd }).then(
          ({ body }) => runTask(currentFrame(), () => this.push(body.length > 0 ? body : null)),
          (error) => (isOver(error) ? this.push(null) : runTask(currentFrame(), () => fail(error))),
        );
      },
      destroy(error, done) {
        notify('program.shut', { handle, fd });
        done(error);
      },
    });
    this.#awaited++;
    output.once('close', () => this.#settle());
    // Reading ahead keeps the end of a short output from being missed by a tool that never listens.
    output.read(0);
    if (choice === 'pipe') return output;
    output.on('data', (piece: Buffer) => choice !== 'ignore' && files().writeSync(choice, piece));
    return null;
  }

  #failed(error: Error & { errno?: number }): void {
    this.#finish(() => {
      this.exitCode = error.errno ?? -1;
      // What is left of a call that was cancelled has nobody to tell.
      if (!currentCall()?.cancelled) this.emit('error', error);
    });
  }

  #ended(code: number | null, signal: string | null): void {
    this.#finish(() => {
      [this.exitCode, this.signalCode] = [code, signal];
      this.emit('exit', code, signal);
    });
  }

  #finish(announce: () => void): void {
    this.#running = false;
    runTask(this.#frame, announce);
    this.stdin?.destroy();
    runTask(this.#frame, () => {
      nextTick(() => {
        for (const output of [this.stdout, this.stderr]) if (output?.readableFlowing === null) output.resume();
      });
      this.#settle();
    });
  }

  #settle(): void {
    if (--this.#awaited > 0) return;
    notify('close', { handle: this.#handle });
    this.emit('close', this.exitCode, this.signalCode);
  }

  #signal(signal: string, insist: boolean): boolean {
    notify('program.signal', { handle: this.#handle, signal, insist });
    this.killed ||= this.#running;
    return this.#running;
  }

  kill(signal?: string | number): boolean {
    return signal === 0 ? this.#running : this.#signal(signalName(signal), false);
  }

  ref(): void {}

  unref(): void {}

  [Symbol.dispose](): void {
    this.kill();
  }
}

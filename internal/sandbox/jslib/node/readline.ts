// @module node:readline
// No stream here is a terminal, so there is no line editing.
import { EventEmitter, on } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { lazy, nextTick, require } from '../runtime';
import { coded, lacking } from './misuse';

export interface Options {
  input: Readable;
  output?: Writable;
  prompt?: string;
  signal?: AbortSignal;
}

type Answer = (line: string) => void;

/** Splitting at a string is far quicker in this engine than at a pattern. */
function splitLines(text: string): string[] {
  return (text.includes('\r') ? text.replaceAll('\r\n', '\n').replaceAll('\r', '\n') : text).split('\n');
}

export class Interface extends EventEmitter {
  readonly input: Readable;
  readonly output: Writable | undefined;
  readonly terminal = false;
  line = '';
  closed = false;
  paused = false;
  readonly #decoder = new StringDecoder('utf8');
  #prompt: string;
  #unfinished = '';
  #afterReturn = false;
  #answer: Answer | undefined;
  #lines: AsyncIterableIterator<string> | undefined;

  constructor(source: Options | Readable, givenOutput?: Writable) {
    super();
    const options: Options = 'input' in source ? source : { input: source, output: givenOutput };
    const { input, output, prompt = '> ', signal } = options;
    this.input = input;
    this.output = output;
    this.#prompt = prompt;
    const close = (): void => this.close();
    const listeners = Object.entries({
      data: (chunk: string | Buffer) => this.#take(chunk),
      error: (error: Error) => this.emit('error', error),
      end: () => {
        if (this.#unfinished !== '') this.emit('line', this.#unfinished);
        close();
      },
    });
    for (const [name, listener] of listeners) input.on(name, listener);
    this.once('close', () => {
      for (const [name, listener] of listeners) input.removeListener(name, listener);
      signal?.removeEventListener('abort', close);
    });
    if (signal?.aborted) nextTick(close);
    signal?.addEventListener('abort', close);
    input.resume();
  }

  #take(chunk: string | Buffer): void {
    const text = this.#decoder.write(chunk);
    if (text === '') return;
    const lines = splitLines(this.#afterReturn && text[0] === '\n' ? text.slice(1) : text);
    this.#afterReturn = text.endsWith('\r');
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() as string;
    for (const line of lines) {
      const answer = this.#answer;
      this.#answer = undefined;
      if (answer === undefined) this.emit('line', line);
      else answer(line);
    }
  }

  question(query: string, options: { signal?: AbortSignal } | Answer, callback?: Answer): unknown {
    if (this.closed) throw coded(Error, 'ERR_USE_AFTER_CLOSE', 'readline was closed');
    const [answer, signal] = typeof options === 'function' ? [options] : [callback, options?.signal];
    if (signal?.aborted) return;
    this.#answer = answer;
    signal?.addEventListener('abort', () => {
      if (this.#answer === answer) this.#answer = undefined;
    });
    this.resume().output?.write(query);
  }

  write(text: string | Buffer): void {
    this.resume().#take(text);
  }

  prompt(): void {
    this.resume().output?.write(this.#prompt);
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  #flow(action: 'pause' | 'resume'): this {
    if (this.paused === (action === 'pause')) return this;
    this.paused = !this.paused;
    this.input[action]();
    this.emit(action);
    return this;
  }

  pause(): this {
    return this.#flow('pause');
  }

  resume(): this {
    return this.#flow('resume');
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    this.emit('close');
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    if (this.#lines === undefined) {
      const events = on(this, 'line', { close: ['close'], highWaterMark: 1024 });
      const next = () => events.next().then((step) => (step.done ? step : { value: step.value[0], done: false }));
      this.#lines = { ...events, next } as AsyncIterableIterator<string>;
    }
    return this.#lines;
  }
}

const readline = {
  ...lacking('node:readline', ['clearLine', 'clearScreenDown', 'cursorTo', 'moveCursor', 'emitKeypressEvents']),
  Interface,
  createInterface: (source: Options | Readable, output?: Writable): Interface => new Interface(source, output),
};
lazy(readline, 'promises', () => require('node:readline/promises'), true);

export default readline;

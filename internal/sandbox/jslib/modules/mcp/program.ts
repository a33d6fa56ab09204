// Runs a server's entry file as the main module, with its standard input and output as the channel.
import { Readable } from 'node:stream';
import { process } from '../../node/process';
import { CallError, describeFailure, exportsOf, formatLog, importFile, log, v8 } from '../../runtime';
import type { Message, Pipe, Receive } from './pipe';

export interface Program {
  args: string[];
  env: Record<string, string>;
}

/** What the bundler's program.go makes of an entry file. */
interface Entry {
  file: string;
  run(): Promise<unknown>;
}

/** How many characters of a program's latest output are kept, to say why it ended. */
const lastWordsLength = 1000;
let lastWords = '';

/** A server has only its standard error to log to, so what it writes there is no error. */
function print(text: string): void {
  if (text.trim() === '') return;
  lastWords = `${lastWords}\n${text.trimEnd()}`.slice(-lastWordsLength);
  log('info', text.trimEnd());
}

function parse(line: string): Message | undefined {
  try {
    const message = line.includes('"jsonrpc"') ? JSON.parse(line) : undefined;
    return message?.jsonrpc === '2.0' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Parts the messages in a program's output from whatever else it prints there. */
function messagesIn(receive: Receive): (text: string) => void {
  let begun = '';
  return (text) => {
    const lines = text.split('\n');
    const rest = lines.pop() as string;
    for (const line of lines) {
      const whole = parse(begun + line);
      const message = whole ?? (begun === '' ? undefined : parse(line));
      const before = begun;
      begun = '';
      if (whole === undefined) print(message ? before : before + line);
      if (message !== undefined) receive(message, whole ? before + line : line);
    }
    begun += rest;
    if (!/^\s*\{/.test(begun)) {
      print(begun);
      begun = '';
    }
  };
}

function redirect(stream: unknown, take: (text: string) => void): void {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  (stream as { write: unknown }).write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    if (typeof chunk === 'string') take(chunk);
    else {
      decoder ??= new TextDecoder();
      take(decoder.decode(chunk, { stream: true }));
    }
    const done = rest.at(-1);
    if (typeof done === 'function') process.nextTick(() => done());
    return true;
  };
}

export function runProgram(target: string, { args, env }: Program, receive: Receive): Pipe {
  const stdin = Object.assign(new Readable({ read() {} }), { fd: 0, ref() {}, unref() {} });
  const streams = Object.assign(process as typeof process & { stdout: unknown; stderr: unknown }, { stdin });
  redirect(streams.stdout, messagesIn(receive));
  redirect(streams.stderr, print);
  const printAll = (...values: unknown[]): void => print(formatLog(...values));
  Object.assign(console, { error: printAll, warn: printAll, info: printAll });
  // A server that is written by hand may answer in this way.
  console.log = (...values: unknown[]): void => {
    const text = formatLog(...values);
    const message = parse(text);
    if (message === undefined) print(text);
    else receive(message, text);
  };
  Object.assign(process.env, env);
  if (v8) {
    // Deno's own would read Deno's arguments.
    const util = v8.module<{ parseArgs(config?: { args?: string[] }): unknown }>('node:util');
    const { parseArgs } = util;
    util.parseArgs = (config) => parseArgs({ ...config, args: config?.args ?? process.argv.slice(2) });
  }
  const start = async (): Promise<unknown> => {
    await importFile(target);
    const entry = exportsOf(target) as Entry;
    process.argv.push(entry.file, ...args);
    return entry.run();
  };
  return {
    started: start(),
    send: (message) => stdin.push(`${JSON.stringify(message)}\n`),
    explain(error) {
      if (!(error instanceof CallError)) return error;
      const cause = describeFailure(error).message.replace(/^the tool /, 'it ');
      return new CallError('unavailable', lastWords === '' ? cause : `${cause}. It last printed:${lastWords}`);
    },
  };
}

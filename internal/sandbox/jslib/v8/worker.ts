// A worker on V8. It does for the runtime what the Go package `embedded` does on that engine, except that the
// host keeps its limits: V8 cannot be interrupted, so the worker says which call is running, and the host measures.
import { greeting, Kind } from 'toolrack:library';
import type { Body, Engine, Unit } from '../runtime/engine';
import type { Frame as CallFrame } from '../runtime/frame';
import type { worker as Runtime } from '../runtime/worker';
import { core, exit } from './deno';
import { clearGlobals, newRealm, ownCrypto, ownModule, ownTimers, uptime } from './globals';
import { nativeFunctions } from './natives';
import { append, awaitsMoreThanInput, type Frame, flush, hasInput, listen, queue, receive } from './pipe';
import { codeCacheFor, evaluate } from './script';

const { queueMicrotask } = globalThis;

const nothing = (): void => {};

let runtime: typeof Runtime;
/** Frames that came while the worker waited for another. */
const postponed: Frame[] = [];
const units = new Map<string, Frame>();

let running = 0;
let lastRest = 0;
/** How many milliseconds may pass before the host hears again that the worker still ends its turns. */
const restEvery = 100;

/** The host has to know this before the call's code runs, since that may never give way. */
function announce(call: number): void {
  if (call === running) return;
  running = call;
  queue(Kind.Running, call, 0, '');
  flush();
}

let inTurn = false;
let needsIdle = false;

function needIdle(): void {
  // Deno runs code by itself too, as when a compression ends.
  if (!inTurn && !needsIdle) ownTimers.setImmediate(turn, nothing);
  needsIdle = true;
}

/** Runs one task and every microtask that follows from it. */
function turn(task: () => void): void {
  inTurn = true;
  orFail(task, undefined);
  core.runNextTicks();
  while (needsIdle) {
    needsIdle = false;
    orFail(runtime.idle, undefined);
    core.runNextTicks();
  }
  inTurn = false;
  if (uptime() - lastRest > restEvery) {
    lastRest = uptime();
    running = 0;
    queue(Kind.Running, 0, 0, '');
  }
  if (!hasInput()) flush();
}

let looking = false;
let atRest = false;
/** How many milliseconds pass between two looks at Deno's own work. */
const lookEvery = 20;

/** Deno can tell this only between turns. Until it has, the answer is no, and the runtime is made to ask again. */
function isAtRest(): boolean {
  if (!atRest && !looking) {
    looking = true;
    ownTimers.setTimeout(ownTimers.setImmediate, lookEvery, look);
  }
  return atRest;
}

function look(): void {
  looking = false;
  atRest = !awaitsMoreThanInput();
  turn(needIdle);
  atRest = false;
}

function handle({ kind, id, arg, head, body }: Frame): void {
  switch (kind) {
    case Kind.Start:
      start(head);
      break;
    case Kind.Call: {
      const space = head.indexOf(' ');
      announce(id);
      runtime.call(id, head.slice(0, space), head.slice(space + 1), core.decode(body));
      break;
    }
    case Kind.Compile:
      announce(id);
      check(id, head, core.decode(body));
      break;
    case Kind.Cancel:
      runtime.cancel(id);
      break;
    case Kind.Revoke:
      runtime.revoke(id);
      break;
    case Kind.Reply:
    case Kind.Refusal:
      if (arg !== 0) announce(arg);
      runtime.reply(id, kind === Kind.Reply, head, body);
      break;
    default:
      throw new Error(`the host sent a frame of kind ${kind}`);
  }
}

/** Says whether V8 accepts a script, and gives its code cache. A worker that is asked this is asked nothing else. */
function check(id: number, name: string, source: string): void {
  // Deno gives the place in the script only for an error that has no frames.
  Error.stackTraceLimit = 0;
  const cache = codeCacheFor(source, name);
  const failure = cache ? null : core.evalContext(source, name)[1];
  if (!failure) {
    queue(Kind.Result, id, 0, '', cache);
    return;
  }
  const [at] = core.destructureError(failure.thrown).frames;
  const stack = at && `at ${name}:${at.lineNumber}:${at.columnNumber}`;
  queue(Kind.Failure, id, 0, JSON.stringify({ message: String(failure.thrown), stack }));
}

function serve(): void {
  while (postponed.length > 0 || hasInput()) {
    const frame = postponed.shift() ?? receive();
    if (frame.kind === Kind.Unit) units.set(frame.head, frame);
    // When Deno first needs a part of itself, it runs the microtasks that are waiting, unless it is inside one.
    else turn(() => queueMicrotask(() => orFail(handle, frame)));
  }
  flush();
  // A turn has to run the microtasks, which it cannot do from inside one.
  listen(() => core.queueNextTick({ callback: serve }));
}

/** Holds up the worker until the wanted frame comes. */
function waitFor(wanted: (frame: Frame) => boolean): Frame {
  flush();
  for (;;) {
    const frame = receive();
    if (wanted(frame)) return frame;
    postponed.push(frame);
  }
}

function ask(kind: number, id: number, call: number, head: string, body?: Body): ReturnType<Engine['wait']> {
  queue(kind, id, call, head, body);
  const reply = waitFor((frame) => frame.id === id && (frame.kind === Kind.Reply || frame.kind === Kind.Refusal));
  return [reply.kind === Kind.Reply, reply.head, reply.body];
}

function link(name: string): Unit {
  let unit = units.get(name);
  units.delete(name);
  if (unit === undefined) {
    queue(Kind.Link, 0, 0, name);
    unit = waitFor((frame) => frame.kind === Kind.Unit && frame.head === name);
  }
  if (unit.arg !== 0) throw new Error(core.decode(unit.body));
  return evaluate(unit.body, `toolrack:${name}`) as Unit;
}

let timer: ReturnType<typeof setTimeout> | undefined;
let timerIsDue = false;

function fireTimer(): void {
  timerIsDue = false;
  turn(runtime.timer);
}

const engine: Engine = {
  send(kind, id, call, head, body) {
    queue(kind, id, call, head, body);
    // A result can wait for the word that the next call is running. Anything else may come before a long computation.
    if (!inTurn || kind !== Kind.Result) flush();
  },
  wait: (id, call, head, body) => ask(Kind.Wait, id, call, head, body),
  link,
  wake(milliseconds) {
    ownTimers.clearTimeout(timer);
    // The runtime knows of its own timers, so they are not to count as Deno's work.
    if (milliseconds > 0) timer = ownTimers.setTimeout(fireTimer, Math.ceil(milliseconds)).unref();
    else if (milliseconds === 0 && !timerIsDue) {
      timerIsDue = true;
      ownTimers.setImmediate(fireTimer);
    }
  },
  uptime,
  native: nativeFunctions((name, args) => {
    const [ok, head, bytes] = ask(Kind.Compute, 0, 0, `${name} ${JSON.stringify(args)}`);
    if (!ok) throw Object.assign(new Error(), JSON.parse(head));
    return [head === '' ? undefined : JSON.parse(head), bytes];
  }) as Engine['native'],
  promiseReader: () => core.getPromiseDetails,
  realm: newRealm,
  v8: {
    getContext: core.getAsyncContext,
    setContext: core.setAsyncContext,
    nextTick: (callback) => core.queueNextTick({ callback }),
    announce,
    needIdle,
    isAtRest,
    module: ownModule,
    crypto: ownCrypto,
  },
};

function start(settings: string): void {
  Object.assign(globalThis, { __engine: engine });
  const module = { exports: {} as { worker: typeof Runtime } };
  link('runtime/index')(module, () => undefined);
  runtime = module.exports.worker;
  core.setUnhandledPromiseRejectionHandler((promise, reason) => {
    runtime.rejected(promise, reason, false);
    return true;
  });
  core.setReportExceptionCallback(runtime.uncaught);
  const noteCall = (): void => {
    const call = (core.getAsyncContext() as CallFrame | undefined)?.call;
    if (call !== undefined) announce(call.id);
  };
  core.setPromiseHooks(null, noteCall, null, null);
  core.setAsyncHooksEmit(noteCall, nothing, nothing);
  runtime.start(module.exports, settings, link('bundle') as Parameters<typeof runtime.start>[2]);
}

/** The runtime catches what tools throw. Only one that has broken the language's own objects makes it fail. */
function orFail<T>(entry: (argument: T) => void, argument: T): void {
  try {
    entry(argument);
  } catch (error) {
    flush();
    core.writeSync(2, core.encode(`the runtime failed: ${error}\n`));
    exit(1);
  }
}

clearGlobals((error) => runtime.uncaught(error));
append(core.encode(greeting));
core.queueNextTick({ callback: serve });

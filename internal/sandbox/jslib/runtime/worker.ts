// The functions that the worker's Go side calls. Each call of one begins a turn of the event loop.
import { Call, CallError, type CallHead, currentCall, inFlight } from './call';
import { Clock, watchClock } from './clock';
import { isAtRest, needIdle } from './engine';
import { enter, noFrame } from './frame';
import { link, provide, require } from './link';
import { reportError, runTicks, settle, trackRejection } from './loop';
import { installGlobals } from './realm';
import { deliver, hasRequests } from './requests';
import { runTool } from './run';
import { type Settings, settings } from './settings';
import { cutOff, retire } from './stalled';
import { afterTimers, hasTimers, hasWakingTimers, revoked, Timeout } from './timers';
import { type Bundle, exportsOf, findTools, importFile, setBundle } from './toolset';

/** Ends the current call, where Node would end the process. None of the call's code runs again. */
export function exit(code: unknown): never {
  const error = new CallError('tool_error', `the tool called process.exit(${code ?? ''})`);
  const call = currentCall();
  if (call !== undefined) {
    // This comes first, so that whoever hears of the failure finds the worker retired.
    retire();
    call.fail(error);
    call.cancelled = true;
    call.stopped = true;
  }
  throw error;
}

let loading: { call: Call; message: string } | undefined;

/** Has a call that loads code fail with message, once nothing is left that could end it. */
export function failIfStalled(call: Call, message: string): void {
  loading = { call, message };
}

function begin(call: Call, input: string): void {
  const { op, target } = call.head;
  if (op === 'tool') {
    runTool(call, input);
    return;
  }
  if (op === 'test') {
    link<typeof import('../modules/vitest')>('modules/vitest').step(call, input, () => importFile(target));
    return;
  }
  if (op === 'mcp') {
    link<typeof import('../modules/mcp')>('modules/mcp').exchange(call, input);
    return;
  }
  let work: Promise<unknown>;
  if (op === 'import') {
    failIfStalled(call, 'its top-level await waits for something that never happens');
    work = importFile(target);
  } else if (op === 'turn') {
    work = Promise.resolve();
  } else if (op === 'settle') {
    work = new Promise((resolve) => afterTimers(() => resolve(undefined)));
  } else if (op === 'model') {
    work = link<typeof import('../describe/model')>('describe/model').describeModel(exportsOf(target));
  } else {
    work = link<typeof import('../describe/manifest')>('describe/manifest').describe(findTools);
  }
  work.then(
    (value) => call.succeed('', JSON.stringify(value) ?? ''),
    (error) => call.fail(error),
  );
}

const heads = new Map<string, CallHead>();
const maxHeads = 256;

function parseHead(text: string): CallHead {
  if (heads.size >= maxHeads) heads.clear();
  const head = JSON.parse(text);
  heads.set(text, head);
  return head;
}

function endTurn(): void {
  enter(noFrame);
  runTicks();
  if (loading !== undefined || cutOff.retired) needIdle();
}

/** Nothing but another call could wake those that wait. */
function isStalled(): boolean {
  return !hasRequests() && !hasWakingTimers();
}

export const worker = {
  start(self: object, given: string, bundle: (module: { exports: Bundle }, load: typeof require) => void): void {
    const { watchesClock, ...rest } = JSON.parse(given) as Settings & { watchesClock: boolean };
    Object.assign(settings, rest);
    provide('runtime/index', self);
    installGlobals(globalThis);
    if (watchesClock) watchClock();
    const module = { exports: {} };
    bundle(module, require);
    setBundle(module.exports);
  },

  call(id: number, callId: string, head: string, input: string): void {
    const call = new Call(id, callId, heads.get(head) ?? parseHead(head));
    enter(call.newFrame());
    try {
      if (call.head.fixed !== undefined) {
        watchClock();
        call.clock = new Clock(call.head.fixed);
      }
      begin(call, input);
    } catch (error) {
      call.fail(error);
    }
    endTurn();
  },

  cancel(id: number): void {
    // It may have waited for polling that was dropped, and so would every later call.
    if (cutOff.polling && inFlight.has(id) && isStalled()) retire();
    inFlight.get(id)?.cancel();
    endTurn();
  },

  revoke(id: number): void {
    revoked.add(id);
  },

  /** The engine has interrupted this call, and the host has been told. */
  stop(id: number): void {
    enter(noFrame);
    const call = inFlight.get(id);
    if (call !== undefined) call.stopped = true;
    inFlight.delete(id);
    cutOff.retired = true;
    needIdle();
  },

  reply(id: number, ok: boolean, head: string, body: Uint8Array): void {
    deliver(id, ok, head, body);
    endTurn();
  },

  timer(): void {
    Timeout.runNext();
    endTurn();
  },

  idle(): void {
    if (!settle()) return;
    if (loading !== undefined && !inFlight.has(loading.call.id)) loading = undefined;
    if (loading !== undefined && !hasTimers() && !hasRequests() && isAtRest()) {
      loading.call.fail(new CallError('tool_error', loading.message));
    } else if (cutOff.retired && isStalled() && isAtRest()) {
      const message = 'the tool has started, but waits for the work of another call, which was stopped';
      for (const call of inFlight.values()) call.fail(new CallError('unavailable', message));
    }
  },

  rejected: trackRejection,

  /** V8 has run a callback by itself, which threw. */
  uncaught: (error: unknown): void => reportError(error),
};

import type { Clock, Fixed } from './clock';
import { engine, Kind, needIdle } from './engine';
import { currentFrame, type Frame, runIn } from './frame';
import type { Attachment } from './json';

export interface Caller {
  tenant: string;
  user: string;
  agent: string;
  namespaces: string[] | null;
}

/** What the host says of a call. Calls that differ only in their id and input share one. */
export interface CallHead {
  /** `tool` runs a tool; `import` loads one file; `describe` lists the tools that were loaded; `turn` does nothing;
   * `settle` waits for the timers that are soon due; `test` runs a test file up to its next test;
   * `mcp` passes a request to an MCP server. */
  op: 'tool' | 'model' | 'import' | 'describe' | 'turn' | 'settle' | 'test' | 'mcp';
  target: string;
  caller: Caller;
  /** The context that is configured for this one tool. */
  context?: Record<string, unknown>;
  /** All of a tool's context, kept here once it has been put together. */
  fullContext?: Record<string, unknown>;
  approved?: boolean;
  /** The input comes in a pair with what to revive in it. */
  revive?: boolean;
  /** The host has found that the schema takes the input as it is. */
  plain?: boolean;
  /** The input is to be validated, and the tool is not to run. */
  checkOnly?: boolean;
  /** Whether anybody listens to progress. */
  progress?: boolean;
  /** A clock and a seed for randomness that make the call repeatable. */
  fixed?: Fixed;
}

/** A failure with a code of its own. Anything else that is thrown is a `tool_error`. */
export class CallError extends Error {
  constructor(
    readonly code: 'invalid_input' | 'approval_required' | 'tool_error' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

/** The most bytes that can leave the worker at once. */
export const largestResult = 64 << 20;

export const tooLarge = (): CallError =>
  new CallError(
    'tool_error',
    'the tool has run, but its result is larger than 64 MB. Files count a third more than their size',
  );

/** The calls that have no outcome yet. */
export const inFlight = new Map<number, Call>();

/** One call, from its arrival to its outcome. Its frame can outlive it, in timers and sockets. */
export class Call {
  /** Its caller has left, or its time is up. It may clean up and read the answers that it has asked for, but asks nothing new. */
  declare cancelled: boolean;
  /** When that was, in the worker's uptime. */
  declare cancelledAt: number | undefined;
  /** It passed a limit, and none of its code runs again. */
  declare stopped: boolean;
  /** For the application, and never for a model. */
  declare data: unknown;
  declare attachments: Attachment[] | undefined;
  /** Set where the head is fixed. */
  declare clock: Clock | undefined;
  declare private steps: number;
  declare private controller: AbortController | undefined;
  declare readonly id: number;
  /** The id that the caller and the audit log know it by. */
  declare readonly callId: string;
  declare readonly head: CallHead;

  static {
    // Most calls never change these, and each property of their own would cost them.
    Object.assign(Call.prototype, { cancelled: false, stopped: false, steps: 0 });
  }

  constructor(id: number, callId: string, head: CallHead) {
    this.id = id;
    this.callId = callId;
    this.head = head;
    inFlight.set(id, this);
  }

  /** Not kept, since a cycle would leave every call for the garbage collector to find. */
  newFrame(): Frame {
    return { call: this, stores: undefined };
  }

  /** Made on first use, since most tools never look at it. */
  get signal(): AbortSignal {
    if (this.controller === undefined) {
      this.controller = new AbortController();
      if (this.cancelled) this.controller.abort();
    }
    return this.controller.signal;
  }

  progress(message?: string, done?: number, total?: number): void {
    this.steps = done ?? this.steps + 1;
    if (this.head.progress) {
      engine.send(Kind.Progress, 0, this.id, JSON.stringify({ done: this.steps, total, message }));
    }
  }

  cancel(): void {
    this.cancelled = true;
    this.cancelledAt = engine.uptime();
    this.fail(new CallError('tool_error', 'the call was cancelled'));
    runIn(this.newFrame(), () => this.controller?.abort());
  }

  succeed(head: string, body: string): void {
    if (!inFlight.delete(this.id)) return;
    this.clock?.report(this.id);
    try {
      engine.send(Kind.Result, this.id, 0, head, body);
    } catch {
      engine.send(Kind.Failure, this.id, 0, JSON.stringify(describeFailure(tooLarge())));
    }
  }

  fail(error: unknown): void {
    if (!inFlight.has(this.id)) return;
    const failure = JSON.stringify(describeFailure(error));
    inFlight.delete(this.id);
    this.clock?.report(this.id);
    engine.send(Kind.Failure, this.id, 0, failure);
    needIdle();
  }
}

export function currentCall(): Call | undefined {
  return currentFrame().call;
}

interface Failure {
  code: string;
  message: string;
  stack?: string;
}

const maxCauses = 8;
/** JSON takes up to six bytes for a character. */
const longestFailure = largestResult / 8;

/** Whatever was thrown, even a value whose getters throw, gives a failure. */
export function describeFailure(thrown: unknown): Failure {
  const failure = readFailure(thrown);
  if (failure.message.length + (failure.stack?.length ?? 0) <= longestFailure) return failure;
  return { code: failure.code, message: 'the tool failed with an error of more than 8 MB, which cannot be shown' };
}

function readFailure(thrown: unknown): Failure {
  try {
    if (thrown instanceof CallError) return { code: thrown.code, message: thrown.message };
    const failure: Failure = { code: 'tool_error', message: messageOf(thrown) };
    let error = thrown as { code?: unknown; cause?: unknown; stack?: unknown } | null | undefined;
    for (let depth = 0; error != null && depth < maxCauses; depth++, error = error.cause as typeof error) {
      if (error.code === 'ERR_ACCESS_DENIED') failure.code = 'denied';
      if (typeof error.stack === 'string') {
        // A cause was mostly made under the same frames as the error that wraps it.
        const shown = new Set(failure.stack?.split('\n'));
        const lines = error.stack.split('\n').filter((line) => !shown.has(line));
        failure.stack = `${failure.stack ?? ''}${lines.join('\n')}\n`;
      }
      const reason = messageOf(error);
      if (!failure.message.includes(reason)) failure.message += `: ${reason}`;
    }
    return failure;
  } catch {
    return { code: 'tool_error', message: 'the tool threw a value that cannot be shown' };
  }
}

function messageOf(thrown: unknown): string {
  if (thrown == null || thrown === '') return `the tool threw ${thrown === '' ? 'an empty string' : thrown}`;
  if (typeof thrown !== 'object') return String(thrown);
  const { name, message } = thrown as Partial<Error>;
  if (typeof message !== 'string') return JSON.stringify(thrown);
  if (thrown instanceof AggregateError && message === '') return `${name}: ${thrown.errors.map(messageOf).join('; ')}`;
  if (typeof name !== 'string' || name === 'Error') return message || 'Error';
  return message === '' ? name : `${name}: ${message}`;
}

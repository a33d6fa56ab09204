// All I/O is a request to the host, which knows the grants. Each names the call that it belongs to.
import { allowedAfterCancel } from 'toolrack:library';
import { currentCall } from './call';
import type { Clock } from './clock';
import { type Body, engine, Kind } from './engine';

/** A reply: a JSON value, and bytes that did not have to pass through JSON. */
export interface Reply<T> {
  value: T;
  body: Uint8Array;
}

/** A request that failed. A denial has the code `ERR_ACCESS_DENIED`; keep it as the `cause` of any error made from it. */
export interface HostError extends Error {
  code: string;
}

type Waiter = [resolve: (reply: Reply<never>) => void, reject: (error: Error) => void, Error, number, Clock?];

const pending = new Map<number, Waiter>();
let lastId = 0;

/** The engine's own, which takes half the time of the one that tools see. */
const BareError = Error;

function nextId(): number {
  lastId = (lastId % 0x7fffffff) + 1;
  return lastId;
}

function callId(op: string): number {
  const call = currentCall();
  if (call?.cancelled && !allowedAfterCancel.includes(op)) {
    throw Object.assign(new Error('The call was cancelled'), { name: 'AbortError', code: 'ABORT_ERR' });
  }
  return call?.id ?? 0;
}

function headOf(op: string, args: unknown): string {
  return args === undefined ? op : `${op} ${JSON.stringify(args)}`;
}

/** Fills in the error of a request. The host tells a package's probe from the tool's own request by its stack. */
function refusal(error: Error, head: string, call: number): Error {
  const { code, message, stack } = Object.assign(error, JSON.parse(head));
  if (code === 'ERR_ACCESS_DENIED') engine.send(Kind.Notify, 0, call, headOf('denial.stack', { message, stack }));
  return error;
}

/** Asks the host to do something. Requests are served side by side, so await one that another must follow. */
export function request<T = undefined>(op: string, args?: unknown, body?: Body): Promise<Reply<T>> {
  // Made now, while the stack still shows the author's line.
  const error = new BareError();
  return new Promise((resolve, reject) => {
    const id = nextId();
    const call = callId(op);
    engine.send(Kind.Request, id, call, headOf(op, args), body);
    // Opening an exchange takes no time, and a version that adds a signal to a fetch is to see the same clock.
    pending.set(id, [resolve, reject, error, call, op === 'http.open' ? undefined : currentCall()?.clock]);
  });
}

/** Like `request`, but holds up the whole worker until the reply comes. */
export function requestSync<T = undefined>(op: string, args?: unknown, body?: Body): Reply<T> {
  const [ok, head, bytes] = engine.wait(nextId(), callId(op), headOf(op, args), body);
  currentCall()?.clock?.answered();
  if (!ok) throw refusal(new Error(), head, currentCall()?.id ?? 0);
  return { value: head === '' ? undefined : JSON.parse(head), body: bytes };
}

/** Tells the host something that needs no reply, such as to close a handle. It works in a cancelled call too. */
export function notify(op: string, args?: unknown): void {
  engine.send(Kind.Notify, 0, currentCall()?.id ?? 0, headOf(op, args));
}

export function deliver(id: number, ok: boolean, head: string, body: Uint8Array): void {
  const waiter = pending.get(id);
  if (waiter === undefined) return;
  pending.delete(id);
  const [resolve, reject, error, call, clock] = waiter;
  clock?.answered();
  if (ok) {
    resolve({ value: (head === '' ? undefined : JSON.parse(head)) as never, body });
    return;
  }
  refusal(error, head, call);
  error.stack = `${error}\n${error.stack}`;
  reject(error);
}

export function hasRequests(): boolean {
  return pending.size > 0;
}

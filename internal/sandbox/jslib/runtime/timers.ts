import { type Call, inFlight } from './call';
import { engine } from './engine';
import { currentFrame } from './frame';
import { require } from './link';
import { checkCallback, runTask } from './loop';
import { cutOff, retire } from './stalled';

const longestDelay = 2 ** 31 - 1;
/** How many milliseconds a cancelled call may go on waiting in steps. The host gives its requests as long. */
const grace = 30_000;

/** The ids of the calls whose token ended under them. */
export const revoked = new Set<number>();

/** A binary heap, soonest first. Each timer knows its place, so that clearing one is quick. */
const heap: Timeout[] = [];
const byNumber = new Map<number, Timeout>();
let sequence = 0;

function sooner(a: Timeout, b: Timeout): boolean {
  return a.due < b.due || (a.due === b.due && a.order < b.order);
}

function put(timer: Timeout, place: number): void {
  heap[place] = timer;
  timer.place = place;
}

function sift(timer: Timeout, from: number): void {
  let place = from;
  for (let parent = (place - 1) >> 1; place > 0 && sooner(timer, heap[parent]); parent = (place - 1) >> 1) {
    put(heap[parent], place);
    place = parent;
  }
  for (let child = 2 * place + 1; child < heap.length; child = 2 * place + 1) {
    if (child + 1 < heap.length && sooner(heap[child + 1], heap[child])) child++;
    if (!sooner(heap[child], timer)) break;
    put(heap[child], place);
    place = child;
  }
  put(timer, place);
}

function remove(timer: Timeout): void {
  if (timer.place < 0) return;
  const last = heap.pop() as Timeout;
  if (last !== timer) sift(last, timer.place);
  timer.place = -1;
}

function arm(): void {
  engine.wake(heap.length === 0 ? -1 : Math.max(0, heap[0].due - engine.uptime()));
}

/** What `setTimeout`, `setInterval` and `setImmediate` return, with Node's methods. */
export class Timeout {
  due = 0;
  order = 0;
  place = -1;
  readonly #frame = currentFrame();
  readonly #task: () => void;
  readonly #delay: number;
  readonly #repeats: boolean;
  #number = 0;
  #referenced = true;
  #cleared = false;

  constructor(callback: Callback, args: unknown[], delay: number, repeats: boolean) {
    checkCallback(callback);
    this.#task = () => callback.apply(this, args as never[]);
    this.#delay = delay;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    if (this.#cleared) return this;
    remove(this);
    this.due = engine.uptime() + this.#delay;
    this.order = ++sequence;
    heap.push(this);
    sift(this, heap.length - 1);
    if (this.place === 0) arm();
    return this;
  }

  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  close(): this {
    this.#cleared = true;
    byNumber.delete(this.#number);
    remove(this);
    return this;
  }

  [Symbol.toPrimitive](): number {
    this.#number ||= this.order;
    if (this.place >= 0) byNumber.set(this.#number, this);
    return this.#number;
  }

  /**
   * A cancelled call's polling ends, whether by an interval or by one timeout after another. The timeouts that it had
   * set still fire, for it may hold a lock that later calls need. An unreferenced timer is a library's housekeeping.
   */
  #endsWith({ id, stopped, cancelledAt }: Call): boolean {
    if (stopped || cancelledAt === undefined) return stopped;
    if (revoked.has(id)) return true;
    return this.#referenced && (this.#repeats || this.due - this.#delay > cancelledAt + grace);
  }

  /** Runs the timer that is due first, if one is. */
  static runNext(): void {
    const timer = heap[0];
    if (timer === undefined || timer.due > engine.uptime()) {
      arm();
      return;
    }
    const call = timer.#frame.call;
    const abandoned = call !== undefined && timer.#endsWith(call);
    if (timer.#repeats && !abandoned) {
      timer.refresh();
    } else {
      byNumber.delete(timer.#number);
      remove(timer);
    }
    arm();
    call?.clock?.timerFired();
    if (!abandoned) runTask(timer.#frame, timer.#task);
    // What waits for this timer will wait for ever, so later calls get a fresh worker.
    else if (revoked.has(call.id) && timer.#referenced && !timer.#repeats) retire();
    else cutOff.polling ||= timer.#referenced;
  }

  /** Whether a call may be waiting for the timer. A library's housekeeping, which it has unreferenced, wakes none. */
  static wakes(timer: Timeout): boolean {
    const call = timer.#frame.call;
    return !call?.stopped && (timer.#referenced || (call !== undefined && inFlight.has(call.id)));
  }
}

type Callback = (...args: never[]) => void;

function clamp(delay: unknown): number {
  const milliseconds = Number(delay);
  return milliseconds >= 1 && milliseconds <= longestDelay ? Math.trunc(milliseconds) : 1;
}

function clear(timer: unknown): void {
  (timer instanceof Timeout ? timer : byNumber.get(Number(timer)))?.close();
}

export const timers = {
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]): Timeout =>
    new Timeout(callback, args, clamp(delay), false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]): Timeout =>
    new Timeout(callback, args, clamp(delay), true),
  setImmediate: (callback: Callback, ...args: unknown[]): Timeout => new Timeout(callback, args, 0, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

for (const name of ['setTimeout', 'setImmediate'] as const) {
  const get = (): unknown => Reflect.get(require('node:timers/promises') as object, name);
  Object.defineProperty(timers[name], Symbol.for('nodejs.util.promisify.custom'), { get, configurable: true });
}

const longestWait = 1000;

/** Runs `action` after the timers that would keep Node running, as far as they are due within a second. */
export function afterTimers(action: () => void): void {
  const now = engine.uptime();
  const waits = heap.filter((timer) => timer.hasRef() && timer.due - now < longestWait).map((timer) => timer.due - now);
  timers.setTimeout(action, waits.reduce((a, b) => Math.max(a, b), 0) + 2);
}

export function hasTimers(): boolean {
  return heap.length > 0;
}

export function hasWakingTimers(): boolean {
  return heap.some(Timeout.wakes);
}

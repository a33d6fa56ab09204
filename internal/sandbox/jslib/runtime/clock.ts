// The time and randomness that a tool sees. They are the machine's, and are noted or played back where the host asks.
import { currentCall } from './call';
import { engine, Kind } from './engine';

/** What makes a call repeatable. */
export interface Fixed {
  /** When the call began. */
  now: number;
  /** Hex digits. `Math.random` gives away its part, the first 16, and so `crypto` needs the rest. */
  seed: string;
  /** The readings to play back. Without them the time is the machine's, and is reported when the call ends. */
  replay?: { uptime: number; steps: string };
}

/** After so many answers from the host, and then so many readings, this many milliseconds had passed. */
type Step = [answers: number, reads: number, elapsed: number];

const maxSteps = 10_000;
/** More readings than fit into a millisecond. */
const spinning = 10_000;
const machineNow = Date.now;

/** One call's time and randomness. Readings count from the last answer, so one more in a new version shifts few others. */
export class Clock {
  private readonly steps: Step[];
  private next = 0;
  private answers = 0;
  private reads = 0;
  private elapsed = 0;
  private slept = false;
  private reported = false;
  /** The reading and the uptime at which the last step was played. */
  private steppedAt = 0;
  private since = engine.uptime();
  private readonly origin: number;
  private state: bigint;
  private draws = 0;

  constructor(private readonly fixed: Fixed) {
    this.steps = (fixed.replay?.steps.match(/\S+/g) ?? []).map((step) => step.split(/[:=]/).map(Number) as Step);
    this.origin = fixed.replay?.uptime ?? Math.ceil(this.since) - (machineNow() - fixed.now);
    this.state = BigInt(`0x${fixed.seed.slice(0, 16)}`);
  }

  now(): number {
    return this.fixed.now + this.read();
  }

  uptime(): number {
    return this.origin + this.read();
  }

  random(): number {
    this.state = BigInt.asUintN(64, this.state * 6364136223846793005n + 1442695040888963407n);
    return Number(this.state >> 11n) / 2 ** 53;
  }

  /** A key for one draw of random bytes. */
  key(): string {
    return `${this.fixed.seed} ${this.draws++}`;
  }

  answered(): void {
    this.answers++;
    this.reads = 0;
    this.steppedAt = 0;
  }

  timerFired(): void {
    this.slept = true;
  }

  report(call: number): void {
    this.reported = true;
    if (this.fixed.replay !== undefined || this.steps.length === 0) return;
    const steps = this.steps.map(([answers, reads, elapsed]) => `${answers}:${reads}=${elapsed}`).join(' ');
    engine.send(Kind.Notify, 0, call, `clock ${JSON.stringify({ uptime: this.origin, steps })}`);
  }

  private read(): number {
    if (this.fixed.replay === undefined) this.note();
    else this.play();
    this.reads++;
    this.slept = false;
    return this.elapsed;
  }

  private note(): void {
    const elapsed = machineNow() - this.fixed.now;
    const isNew = elapsed !== this.elapsed || this.slept || this.reads === 0;
    if (isNew && !this.reported && this.steps.length < maxSteps) this.steps.push([this.answers, this.reads, elapsed]);
    this.elapsed = elapsed;
  }

  private play(): void {
    const first = this.next;
    let step = this.steps[this.next];
    while (step !== undefined && (step[0] - this.answers || step[1] - this.reads) <= 0) {
      this.elapsed = Math.max(this.elapsed, step[2]);
      step = this.steps[++this.next];
    }
    if (this.next > first) {
      this.steppedAt = this.reads;
      this.since = engine.uptime();
    } else if (step?.[0] !== this.answers && (this.slept || this.reads - this.steppedAt > spinning)) {
      // The tool waits longer than it did, and for its wait to end the time must go on.
      const passed = Math.floor(engine.uptime() - this.since);
      this.elapsed += passed;
      this.since += passed;
    }
  }
}

let watching = false;
let reads = 0;

/** How often the clock or `Math.random` has been read since `watchClock`. */
export const clockReads = (): number => reads;

/** Milliseconds since the worker started. */
export const uptime = (): number => currentCall()?.clock?.uptime() ?? engine.uptime();

/** When the worker started, in the time of `Date.now`. */
export const timeOrigin = machineNow() - engine.uptime();

/** The key from which to make the next random bytes, in a call that is to be repeatable. */
export const randomKey = (): string | undefined => currentCall()?.clock?.key();

/** Puts `Date` and `Math.random` under the worker's eye. It slows them, so it is done only when needed. */
export function watchClock(): void {
  if (watching) return;
  watching = true;
  watchRealm(globalThis);
}

/** The same for the globals of another realm. */
export function watchRealm(global: typeof globalThis): void {
  const { random } = global.Math;
  global.Date.now = () => {
    reads++;
    return currentCall()?.clock?.now() ?? machineNow();
  };
  global.Math.random = () => currentCall()?.clock?.random() ?? random();
  global.Date = new Proxy(global.Date, {
    construct: (Real, args, target) => Reflect.construct(Real, args.length === 0 ? [Real.now()] : args, target),
    apply: (Real) => new Real(Real.now()).toString(),
  });
  global.Date.prototype.constructor = global.Date;
}

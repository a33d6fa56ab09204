import type { Clock, Config, FakeMethod } from '@sinonjs/fake-timers';
import { link } from '../../runtime';

const library = () => link<typeof import('../vitest-clock')>('modules/vitest-clock');
const realNow = Date.now;

let installed: Clock | undefined;
/** False while `setSystemTime` alone has replaced `Date`. */
let fakesTimers = false;

function clock(): Clock {
  if (installed && fakesTimers) return installed;
  throw new Error('The timers are not fake. Call vi.useFakeTimers() first');
}

function useRealTimers(): void {
  installed?.uninstall();
  installed = undefined;
  fakesTimers = false;
}

export function advanceIfFake(milliseconds: number): void {
  if (fakesTimers) clock().tick(milliseconds);
}

/** The methods of `vi` that give it back, at once or when their promise settles. */
export const clockActions = {
  useFakeTimers(config?: Config): void {
    const now = Date.now();
    useRealTimers();
    const { install, timers } = library();
    const toFake = Object.keys(timers).filter((name) => name !== 'nextTick' && name !== 'queueMicrotask');
    const defaults = { now, loopLimit: 10_000, shouldClearNativeTimers: true, ignoreMissingTimers: true };
    installed = install({ ...defaults, ...(config?.toNotFake ? {} : { toFake: toFake as FakeMethod[] }), ...config });
    fakesTimers = true;
  },
  useRealTimers,
  setSystemTime(time: number | string | Date): void {
    installed ??= library().install({ toFake: ['Date'] });
    installed.setSystemTime(new Date(time).getTime());
  },
  advanceTimersByTime: (milliseconds: number) => clock().tick(milliseconds),
  advanceTimersByTimeAsync: (milliseconds: number) => clock().tickAsync(milliseconds),
  advanceTimersToNextTimer(): void {
    clock().next();
    // Timers that are due at the same moment fire together.
    clock().tick(0);
  },
  async advanceTimersToNextTimerAsync(): Promise<void> {
    await clock().nextAsync();
    clock().tick(0);
  },
  runAllTimers: () => clock().runAll(),
  runAllTimersAsync: () => clock().runAllAsync(),
  runOnlyPendingTimers: () => clock().runToLast(),
  runOnlyPendingTimersAsync: () => clock().runToLastAsync(),
  runAllTicks: () => clock().runMicrotasks(),
  clearAllTimers(): void {
    if (!fakesTimers) return;
    const { now } = clock();
    clock().reset();
    clock().setSystemTime(now);
  },
};

export const clockQueries = {
  isFakeTimers: (): boolean => fakesTimers,
  getTimerCount: (): number => clock().countTimers(),
  getMockedSystemTime: (): Date | null => (installed ? new Date(installed.now) : null),
  getRealSystemTime: (): number => realNow(),
};

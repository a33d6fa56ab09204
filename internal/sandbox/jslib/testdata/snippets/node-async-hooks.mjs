import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import timers from 'node:timers';
import {
  setImmediate as immediate,
  setInterval as interval,
  scheduler,
  setTimeout as sleep,
} from 'node:timers/promises';

const storage = new AsyncLocalStorage();
const read = () => storage.getStore() ?? null;

export const carried = () =>
  Promise.all(
    ['a', 'b'].map((name) =>
      storage.run(name, async () => {
        await sleep(1);
        const later = [process.nextTick, queueMicrotask, setImmediate, setTimeout].map(
          (schedule) => new Promise((resolve) => schedule(() => resolve(read()))),
        );
        return [read(), storage.exit(read), storage.run('inner', read), await Promise.all(later)];
      }),
    ),
  );

export function bound() {
  const [tied, snapshot, resource] = storage.run('then', () => [
    AsyncLocalStorage.bind(read),
    AsyncLocalStorage.snapshot(),
    new AsyncResource('job'),
  ]);
  return storage.run('now', () => [
    tied(),
    snapshot(read),
    resource.runInAsyncScope(read),
    resource.bind(read)(),
    read(),
  ]);
}

export async function entered() {
  const own = new AsyncLocalStorage();
  await immediate();
  own.enterWith('kept');
  await scheduler.wait(1);
  const kept = own.getStore();
  own.disable();
  return [kept, own.getStore() ?? null];
}

export async function promisedTimers() {
  const ticks = [];
  for await (const tick of interval(1, 'tick')) if (ticks.push(tick) === 3) break;
  const controller = new AbortController();
  const waits = [sleep(60_000, 0, controller), interval(60_000, 0, controller).next()];
  controller.abort('enough');
  const reasons = (await Promise.allSettled(waits)).map(({ reason }) => [reason.name, reason.code, reason.cause]);
  return [ticks, reasons, await immediate('soon'), timers.setTimeout === setTimeout];
}

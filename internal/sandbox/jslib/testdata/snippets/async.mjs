import { AsyncLocalStorage } from 'node:async_hooks';
import { types } from 'node:util';

const pause = () => new Promise((resolve) => setImmediate(resolve));

export async function cleanupRunsToItsEnd() {
  const log = [];
  async function* pages() {
    try {
      yield 'first';
    } finally {
      await pause();
      log.push('released');
      yield 'last words';
    }
  }
  const outer = (async function* () {
    yield* pages();
  })();
  log.push(await outer.next(), await outer.return('early'), await outer.next());
  for await (const page of pages()) if (page) break;
  return log;
}

const atTheTop = [];
for await (const item of [Promise.resolve('awaited')]) atTheTop.push(item);

export async function aLoopThatThrewCanRunAgain() {
  const log = [...atTheTop];
  attempts: for (const attempt of [1, 2, 3]) {
    try {
      for await (const item of [attempt]) {
        if (item === 1) throw new Error('first try');
        if (item === 2) continue attempts;
      }
      log.push(attempt);
    } catch (error) {
      log.push(error.message);
    }
  }
  return log;
}

export async function superInArrows() {
  class Account {
    get owner() {
      return this.name;
    }
  }
  class Joint extends Account {
    name = 'both';
    later = async () => super.owner;
    nested() {
      return (async () => (async () => super.owner)())();
    }
  }
  return [await new Joint().later(), await new Joint().nested()];
}

export function kinds() {
  const all = [async (n) => n, async function* named() {}, function* plain() {}];
  return all.map((f) => [f.constructor.name, types.isAsyncFunction(f), 'prototype' in f]);
}

export function storesFollowEveryWait() {
  const storage = new AsyncLocalStorage();
  const read = () => storage.getStore();
  // biome-ignore lint/suspicious/noThenProperty: a thenable is the subject
  const query = { then: (resolve) => resolve(read()) };
  async function* watch() {
    try {
      await pause();
      yield read();
      await Promise.reject().catch(pause);
      yield read();
    } finally {
      await pause();
      yield read();
    }
  }
  const made = new (async () => {}).constructor('read', 'await 0; return read()');
  const work = async () => {
    const generator = Object.freeze(watch());
    const seen = [await generator.next(), await storage.run('inner', () => generator.next()), await generator.return()];
    try {
      await Promise.reject();
    } catch {
      seen.push(read());
    }
    const frozen = Object.freeze(made(read));
    seen.push(await frozen, Object.isFrozen(frozen), await new Promise((resolve) => resolve(query)));
    return [...seen, await (async () => query)(), await pause().then(() => query)];
  };
  return Promise.all([storage.run('one', work), storage.run('two', work)]);
}

export async function fromAsync() {
  class Rows {}
  const rows = await Array.fromAsync.call(Rows, { length: 2, 0: Promise.resolve(4), 1: 5 }, async (n, i) => n + i);
  return [rows instanceof Rows, rows, await Array.fromAsync(new Set([Promise.resolve(1)])), Array.fromAsync.name];
}

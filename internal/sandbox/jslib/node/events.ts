// @engine embedded
// @module node:events
import { lazy, link, require } from '../runtime';
import { type Emitter, EventEmitter, type Listener, maxListenersOf, type Name } from './events/emitter';
import { abortError, checkSignal, checkType, invalidType } from './misuse';

type Source = Emitter | EventTarget;

const isEmitter = (source: Source): source is Emitter => typeof (source as Emitter)?.on === 'function';

/** Listeners on emitters and event targets alike, which are removed together. */
class Subscriptions {
  readonly #undo: (() => void)[] = [];

  add(source: Source, name: Name, listener: Listener): void {
    if (isEmitter(source)) {
      source.on(name, listener);
      this.#undo.push(() => source.removeListener(name, listener));
    } else if (typeof source?.addEventListener === 'function') {
      source.addEventListener(name as string, listener);
      this.#undo.push(() => source.removeEventListener(name as string, listener));
    } else {
      throw invalidType('emitter', 'an instance of EventEmitter', source);
    }
  }

  /** Listens to `name`, and to the two things that end a wait for it. */
  wait(source: Source, name: Name, signal: AbortSignal | undefined, listener: Listener, fail: Listener): void {
    checkSignal(signal);
    if (signal?.aborted) throw abortError(signal);
    this.add(source, name, listener);
    if (name !== 'error' && isEmitter(source)) this.add(source, 'error', fail);
    if (signal) this.add(signal, 'abort', () => fail(abortError(signal)));
  }

  end(): void {
    for (const undo of this.#undo.splice(0)) undo();
  }
}

function once(source: Source, name: Name, options?: { signal?: AbortSignal }): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const subscriptions = new Subscriptions();
    const succeed: Listener = (...args) => {
      subscriptions.end();
      resolve(args);
    };
    subscriptions.wait(source, name, options?.signal, succeed, (error) => {
      subscriptions.end();
      reject(error);
    });
  });
}

interface OnOptions {
  signal?: AbortSignal;
  close?: Name[];
  highWaterMark?: number;
  lowWaterMark?: number;
}

function on(source: Source, name: Name, options: OnOptions = {}): AsyncIterableIterator<unknown[]> {
  const { signal, close = [], highWaterMark = Infinity, lowWaterMark = 1 } = options;
  const flow = source as unknown as { pause(): void; resume(): void };
  const subscriptions = new Subscriptions();
  const readers: PromiseWithResolvers<IteratorResult<unknown[]>>[] = [];
  // Two stacks make a queue, where `shift` would move every waiting event.
  let arrived: unknown[][] = [];
  let leaving: unknown[][] = [];
  let failure: { error: unknown } | undefined;
  let ended = false;
  let paused = false;

  const end = (): Promise<IteratorResult<unknown[]>> => {
    ended = true;
    subscriptions.end();
    for (const reader of readers.splice(0)) reader.resolve({ value: undefined, done: true });
    return Promise.resolve({ value: undefined, done: true });
  };
  const fail = (error: unknown): ReturnType<typeof end> => {
    if (readers.length > 0) readers.shift()?.reject(error);
    else failure = { error };
    return end();
  };
  const take: Listener = (...value) => {
    if (readers.length > 0) {
      readers.shift()?.resolve({ value, done: false });
    } else if (arrived.push(value) + leaving.length > highWaterMark && !paused) {
      paused = true;
      flow.pause();
    }
  };
  subscriptions.wait(source, name, signal, take, fail);
  for (const each of close) subscriptions.add(source, each, end);

  return {
    next() {
      if (leaving.length === 0) [leaving, arrived] = [arrived.reverse(), leaving];
      const value = leaving.pop();
      if (value !== undefined) {
        if (paused && !ended && arrived.length + leaving.length < lowWaterMark) {
          paused = false;
          flow.resume();
        }
        return Promise.resolve({ value, done: false });
      }
      if (failure !== undefined) {
        const { error } = failure;
        failure = undefined;
        return Promise.reject(error);
      }
      if (ended) return end();
      const reader = Promise.withResolvers<IteratorResult<unknown[]>>();
      readers.push(reader);
      return reader.promise;
    },
    return: end,
    throw: fail,
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** An event target never warns of its listeners here, so its limit is only remembered. */
const targetLimits = new WeakMap<object, number>();

function setMaxListeners(count = EventEmitter.defaultMaxListeners, ...sources: Source[]): void {
  if (sources.length === 0) EventEmitter.defaultMaxListeners = count;
  for (const source of sources) {
    if (isEmitter(source)) source.setMaxListeners(count);
    else targetLimits.set(source, count);
  }
}

function getMaxListeners(source: Source): number {
  return isEmitter(source) ? maxListenersOf(source) : (targetLimits.get(source) ?? EventEmitter.defaultMaxListeners);
}

function getEventListeners(source: Source, name: Name): unknown[] {
  if (isEmitter(source)) return source.listeners(name);
  return link<typeof import('../web/events')>('web/events').listenersOf(source as never, name as string);
}

function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  checkSignal(signal ?? null, 'signal');
  checkType(listener, 'listener', 'function');
  if (signal.aborted) queueMicrotask(listener);
  else signal.addEventListener('abort', listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener('abort', listener) };
}

lazy(EventEmitter, 'EventEmitterAsyncResource', () => {
  const { AsyncResource } = require('node:async_hooks') as typeof import('node:async_hooks');
  return class EventEmitterAsyncResource extends (EventEmitter as unknown as new (options?: object) => Emitter) {
    readonly asyncResource = new AsyncResource('EventEmitterAsyncResource');
    emit(name: Name, ...args: unknown[]): boolean {
      return this.asyncResource.runInAsyncScope(() => super.emit(name, ...args));
    }
    emitDestroy(): void {}
  };
});

export default Object.assign(EventEmitter, {
  EventEmitter,
  once,
  on,
  addAbortListener,
  getEventListeners,
  getMaxListeners,
  setMaxListeners,
  listenerCount: (emitter: Emitter, name: Name): number => emitter.listenerCount(name),
  usingDomains: false,
});

// @engine embedded
// @module node:diagnostics_channel
import type { AsyncLocalStorage } from 'node:async_hooks';
import { reportError } from '../runtime';
import { checkType } from './misuse';

type Name = string | symbol;
type Subscriber = (message: unknown, name: Name) => void;
type Callable = (...args: unknown[]) => unknown;

class Channel {
  #subscribers: Subscriber[] = [];
  readonly #stores = new Map<AsyncLocalStorage<unknown>, Callable>();

  constructor(readonly name: Name) {}

  get hasSubscribers(): boolean {
    return this.#subscribers.length + this.#stores.size > 0;
  }

  subscribe(subscriber: Subscriber): void {
    checkType(subscriber, 'subscription', 'function');
    this.#subscribers = [...this.#subscribers, subscriber];
  }

  unsubscribe(subscriber: Subscriber): boolean {
    const place = this.#subscribers.indexOf(subscriber);
    if (place >= 0) this.#subscribers = this.#subscribers.toSpliced(place, 1);
    return place >= 0;
  }

  publish(message: unknown): void {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        reportError(error);
      }
    }
  }

  bindStore(store: AsyncLocalStorage<unknown>, transform: Callable = (message) => message): void {
    this.#stores.set(store, transform);
  }

  unbindStore(store: AsyncLocalStorage<unknown>): boolean {
    return this.#stores.delete(store);
  }

  runStores<R>(message: unknown, action: (...args: unknown[]) => R, self?: unknown, ...args: unknown[]): R {
    let run = (): R => {
      this.publish(message);
      return action.apply(self, args);
    };
    for (const [store, transform] of this.#stores) {
      const inner = run;
      run = () => store.run(transform(message), inner);
    }
    return run();
  }
}

const channels = new Map<Name, Channel>();

function channel(name: Name): Channel {
  if (!channels.has(name)) channels.set(name, new Channel(name));
  return channels.get(name) as Channel;
}

const stages = ['start', 'end', 'asyncStart', 'asyncEnd', 'error'] as const;
type Stages<T> = Record<(typeof stages)[number], T>;

interface Trace {
  result?: unknown;
  error?: unknown;
}

function tracingChannel(name: string | Stages<Channel>): object {
  const entries = stages.map((stage) => [
    stage,
    typeof name === 'string' ? channel(`tracing:${name}:${stage}`) : name[stage],
  ]);
  const all: Stages<Channel> = Object.fromEntries(entries);
  const fail = (trace: Trace, error: unknown): void => all.error.publish(Object.assign(trace, { error }));
  const span = (trace: Trace, action: () => unknown): unknown =>
    all.start.runStores(trace, () => {
      try {
        return action();
      } catch (error) {
        fail(trace, error);
        throw error;
      } finally {
        all.end.publish(trace);
      }
    });
  const resume = (trace: Trace, action: () => unknown): unknown => {
    try {
      return all.asyncStart.runStores(trace, action);
    } finally {
      all.asyncEnd.publish(trace);
    }
  };
  return {
    ...all,
    get hasSubscribers(): boolean {
      return stages.some((stage) => all[stage].hasSubscribers);
    },
    subscribe(subscribers: Stages<Subscriber>): void {
      for (const stage of stages) if (subscribers[stage]) all[stage].subscribe(subscribers[stage]);
    },
    unsubscribe: (subscribers: Stages<Subscriber>): boolean =>
      stages.map((stage) => !subscribers[stage] || all[stage].unsubscribe(subscribers[stage])).every(Boolean),
    traceSync: (action: Callable, trace: Trace = {}, self?: unknown, ...args: unknown[]): unknown =>
      span(trace, () => Object.assign(trace, { result: action.apply(self, args) }).result),
    tracePromise: (action: Callable, trace: Trace = {}, self?: unknown, ...args: unknown[]): unknown =>
      span(trace, () =>
        Promise.resolve(action.apply(self, args)).then(
          (result) => resume(Object.assign(trace, { result }), () => result),
          (error) => {
            fail(trace, error);
            return resume(trace, () => Promise.reject(error));
          },
        ),
      ),
    traceCallback(action: Callable, position = -1, trace: Trace = {}, self?: unknown, ...args: unknown[]): unknown {
      const callback = args.at(position) as Callable;
      checkType(callback, 'callback', 'function');
      function traced(this: unknown, ...outcome: unknown[]): unknown {
        if (outcome[0]) fail(trace, outcome[0]);
        else trace.result = outcome[1];
        return resume(trace, () => callback.apply(this, outcome));
      }
      return span(trace, () => action.apply(self, args.with(position, traced)));
    },
  };
}

export default {
  Channel,
  channel,
  tracingChannel,
  hasSubscribers: (name: Name): boolean => channels.get(name)?.hasSubscribers ?? false,
  subscribe: (name: Name, subscriber: Subscriber): void => channel(name).subscribe(subscriber),
  unsubscribe: (name: Name, subscriber: Subscriber): boolean => channel(name).unsubscribe(subscriber),
};

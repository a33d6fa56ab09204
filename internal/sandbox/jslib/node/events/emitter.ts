import { nextTick } from '../../runtime';
import { checkType, coded, outOfRange, show } from '../misuse';

export type Name = string | symbol;
export type Listener = ((...args: unknown[]) => unknown) & { listener?: Listener };
type List = Listener[] & { warned?: boolean };
type Listeners = Listener | List;

const capture = Symbol('kCapture');
const errorMonitor = Symbol('events.errorMonitor');
const captureRejectionSymbol = Symbol.for('nodejs.rejection');

/** The fields are named and shaped as Node's are, since streams and many packages read them. */
export interface Emitter {
  _events: Record<Name, Listeners | undefined> | undefined;
  _eventsCount: number;
  _maxListeners: number | undefined;
  [capture]?: boolean;
  [captureRejectionSymbol]?: Listener;
  emit(name: Name, ...args: unknown[]): boolean;
  on(name: Name, listener: Listener): unknown;
  prependListener(name: Name, listener: Listener): unknown;
  removeListener(name: Name, listener: Listener): unknown;
  removeAllListeners(name?: Name): unknown;
  listeners(name: Name): Listener[];
  listenerCount(name: Name): number;
  eventNames(): Name[];
  setMaxListeners(count: number): unknown;
}

/** A function and not a class, for packages inherit with `EventEmitter.call(this)`. */
export function EventEmitter(this: Emitter, options?: { captureRejections?: boolean }): void {
  if (this._events === undefined || this._events === Object.getPrototypeOf(this)._events) reset(this);
  this._maxListeners ||= undefined;
  if (options?.captureRejections || EventEmitter.captureRejections) this[capture] = true;
}
EventEmitter.defaultMaxListeners = 10;
EventEmitter.captureRejections = false;
EventEmitter.errorMonitor = errorMonitor;
EventEmitter.captureRejectionSymbol = captureRejectionSymbol;

function reset(emitter: Emitter): Record<Name, Listeners | undefined> {
  const events = Object.create(null);
  emitter._events = events;
  emitter._eventsCount = 0;
  return events;
}

function listOf(emitter: Emitter, name: Name): Listener[] {
  const listeners = emitter._events?.[name] ?? [];
  return typeof listeners === 'function' ? [listeners] : listeners.slice();
}

export const maxListenersOf = (emitter: Emitter): number => emitter._maxListeners ?? EventEmitter.defaultMaxListeners;

function add(emitter: Emitter, name: Name, listener: Listener, first: boolean): Emitter {
  checkType(listener, 'listener', 'function');
  if (emitter._events?.newListener !== undefined) emitter.emit('newListener', name, listener.listener ?? listener);
  const events = emitter._events ?? reset(emitter);
  const existing = events[name];
  if (existing === undefined) {
    events[name] = listener;
    emitter._eventsCount++;
    return emitter;
  }
  const list: List = typeof existing === 'function' ? [existing] : existing;
  events[name] = list;
  const count = first ? list.unshift(listener) : list.push(listener);
  const max = maxListenersOf(emitter);
  if (max > 0 && count > max && !list.warned) {
    list.warned = true;
    const message = `Possible EventEmitter memory leak detected. ${count} ${String(name)} listeners added to [${emitter.constructor?.name}]. MaxListeners is ${max}. Use emitter.setMaxListeners() to increase limit`;
    const details = { name: 'MaxListenersExceededWarning', emitter, type: name, count };
    process.emitWarning(Object.assign(new Error(message), details));
  }
  return emitter;
}

function onlyOnce(emitter: Emitter, name: Name, listener: Listener): Listener {
  checkType(listener, 'listener', 'function');
  let fired = false;
  const wrapper: Listener = (...args) => {
    if (fired) return undefined;
    fired = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, args);
  };
  wrapper.listener = listener;
  return wrapper;
}

function watchRejection(emitter: Emitter, result: unknown, name: Name, args: unknown[]): void {
  const report = (error: unknown): void => {
    const handler = emitter[captureRejectionSymbol];
    if (handler !== undefined) handler.call(emitter, error, name, ...args);
    else emitter.emit('error', error);
  };
  // A failing listener of `error` would otherwise be called without end.
  if (name !== 'error') (result as Promise<unknown> | undefined)?.then?.(undefined, (error) => nextTick(report, error));
}

function unhandled(error: unknown): unknown {
  if (error instanceof Error) return error;
  return Object.assign(coded(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${show(error)})`), { context: error });
}

const methods = {
  emit(this: Emitter, name: Name, ...args: unknown[]): boolean {
    if (name === 'error' && this._events?.[errorMonitor] !== undefined) this.emit(errorMonitor, ...args);
    const listeners = this._events?.[name];
    if (listeners === undefined) {
      if (name === 'error') throw unhandled(args[0]);
      return false;
    }
    if (typeof listeners === 'function' && !this[capture]) {
      listeners.apply(this, args);
      return true;
    }
    for (const listener of listOf(this, name)) {
      const result = listener.apply(this, args);
      if (this[capture]) watchRejection(this, result, name, args);
    }
    return true;
  },
  on(this: Emitter, name: Name, listener: Listener): unknown {
    return add(this, name, listener, false);
  },
  prependListener(this: Emitter, name: Name, listener: Listener): unknown {
    return add(this, name, listener, true);
  },
  once(this: Emitter, name: Name, listener: Listener): unknown {
    this.on(name, onlyOnce(this, name, listener));
    return this;
  },
  prependOnceListener(this: Emitter, name: Name, listener: Listener): unknown {
    this.prependListener(name, onlyOnce(this, name, listener));
    return this;
  },
  removeListener(this: Emitter, name: Name, listener: Listener): unknown {
    checkType(listener, 'listener', 'function');
    const events = this._events;
    const existing = events?.[name];
    if (events === undefined || existing === undefined) return this;
    const list = typeof existing === 'function' ? [existing] : existing;
    const place = list.findLastIndex((candidate) => candidate === listener || candidate.listener === listener);
    if (place < 0) return this;
    list.splice(place, 1);
    if (list.length === 1) events[name] = list[0];
    if (list.length === 0) {
      delete events[name];
      this._eventsCount--;
    }
    if (events.removeListener !== undefined) this.emit('removeListener', name, listener.listener ?? listener);
    return this;
  },
  removeAllListeners(this: Emitter, name?: Name): unknown {
    if (name === undefined) {
      for (const each of this.eventNames()) if (each !== 'removeListener') this.removeAllListeners(each);
      this.removeAllListeners('removeListener');
    } else {
      for (const listener of listOf(this, name).reverse()) methods.removeListener.call(this, name, listener);
    }
    return this;
  },
  listeners(this: Emitter, name: Name): Listener[] {
    return listOf(this, name).map((each) => each.listener ?? each);
  },
  rawListeners(this: Emitter, name: Name): Listener[] {
    return listOf(this, name);
  },
  listenerCount(this: Emitter, name: Name, only?: Listener): number {
    const list = listOf(this, name);
    return (only ? list.filter((each) => each === only || each.listener === only) : list).length;
  },
  eventNames(this: Emitter): Name[] {
    return Reflect.ownKeys(this._events ?? {});
  },
  setMaxListeners(this: Emitter, count: number): unknown {
    checkType(count, 'setMaxListeners', 'number');
    if (!(count >= 0)) throw outOfRange('setMaxListeners', '>= 0', count);
    this._maxListeners = count;
    return this;
  },
  getMaxListeners(this: Emitter): number {
    return maxListenersOf(this);
  },
};

Object.assign(EventEmitter.prototype, methods, {
  addListener: methods.on,
  off: methods.removeListener,
  _events: undefined,
  _eventsCount: 0,
  _maxListeners: undefined,
});

import { coded, invalidType } from '../../node/misuse';
import { reportError, uptime } from '../../runtime';
import { defineInterfaces, needArguments } from '../idl/conventions';
import type { AbortSignal } from './abort';

interface EventState {
  type: string;
  bubbles: boolean;
  cancelable: boolean;
  composed: boolean;
  time: number;
  target: EventTarget | null;
  trusted?: boolean;
  dispatching?: boolean;
  prevented?: boolean;
  stopped?: boolean;
  stoppedAtOnce?: boolean;
}

let stateOf: (event: Event) => EventState;

export class Event {
  static readonly NONE = 0;
  static readonly CAPTURING_PHASE = 1;
  static readonly AT_TARGET = 2;
  static readonly BUBBLING_PHASE = 3;
  readonly #state: EventState;

  static {
    stateOf = (event) => event.#state;
  }

  constructor(...args: [type: string, init?: EventInit]) {
    needArguments(args, 'type');
    const [type, init] = args;
    if (init != null && typeof init !== 'object') throw invalidType('options', 'of type object', init);
    this.#state = {
      type: `${type}`,
      bubbles: !!init?.bubbles,
      cancelable: !!init?.cancelable,
      composed: !!init?.composed,
      time: uptime(),
      target: null,
    };
  }

  get type(): string {
    return this.#state.type;
  }
  get bubbles(): boolean {
    return this.#state.bubbles;
  }
  get cancelable(): boolean {
    return this.#state.cancelable;
  }
  get composed(): boolean {
    return this.#state.composed;
  }
  get timeStamp(): number {
    return this.#state.time;
  }
  get isTrusted(): boolean {
    return !!this.#state.trusted;
  }
  get target(): EventTarget | null {
    return this.#state.target;
  }
  get srcElement(): EventTarget | null {
    return this.#state.target;
  }
  get currentTarget(): EventTarget | null {
    return this.#state.dispatching ? this.#state.target : null;
  }
  get eventPhase(): number {
    return this.#state.dispatching ? Event.AT_TARGET : Event.NONE;
  }
  get defaultPrevented(): boolean {
    return this.#state.cancelable && !!this.#state.prevented;
  }
  get returnValue(): boolean {
    return !this.defaultPrevented;
  }
  get cancelBubble(): boolean {
    return !!this.#state.stopped;
  }
  set cancelBubble(stop: boolean) {
    if (stop) this.stopPropagation();
  }

  composedPath(): EventTarget[] {
    return this.currentTarget === null ? [] : [this.currentTarget];
  }

  initEvent(type: string, bubbles = false, cancelable = false): void {
    if (!this.#state.dispatching) Object.assign(this.#state, { type: `${type}`, bubbles, cancelable });
  }

  preventDefault(): void {
    this.#state.prevented = true;
  }

  stopPropagation(): void {
    this.#state.stopped = true;
  }

  stopImmediatePropagation(): void {
    this.#state.stopped = true;
    this.#state.stoppedAtOnce = true;
  }
}

export class CustomEvent extends Event {
  readonly #detail: unknown;

  constructor(...args: [type: string, init?: CustomEventInit]) {
    super(...args);
    this.#detail = args[1]?.detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }
}

type Callback = ((event: Event) => unknown) | { handleEvent?(event: Event): unknown };
type Options = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal };

interface Listener {
  callback: Callback;
  capture: boolean;
  once: boolean;
  removed: boolean;
  /** Takes back the listener that this one has on its signal. */
  forget?: () => void;
}

const captures = (options?: Options): boolean => (typeof options === 'boolean' ? options : !!options?.capture);

/** The callbacks that a target has for a type of event. */
export let listenersOf: (target: EventTarget, type: string) => Callback[];

/** A target with this method is told whenever its listeners change. */
export const listenersChanged = Symbol('listenersChanged');

export class EventTarget {
  #listeners: Map<string, Listener[]> | undefined;
  declare [listenersChanged]?: () => void;

  static {
    listenersOf = (target, type) => target.#listeners?.get(type)?.map(({ callback }) => callback) ?? [];
  }

  addEventListener(...args: [type: string, callback: Callback | null, options?: Options]): void {
    needArguments(args, 'type', 'listener');
    const [type, callback, options] = args;
    if (callback == null) return;
    if (Object(callback) !== callback) throw invalidType('listener', 'an instance of EventListener', callback);
    const { once = false, signal = undefined } = typeof options === 'object' && options !== null ? options : {};
    const capture = captures(options);
    if (signal?.aborted || this.#find(`${type}`, callback, capture)) return;
    const listener: Listener = { callback, capture, once, removed: false };
    if (signal !== undefined) {
      const remove = (): void => this.#remove(`${type}`, listener);
      signal.addEventListener('abort', remove);
      listener.forget = () => signal.removeEventListener('abort', remove);
    }
    this.#listeners ??= new Map();
    const list = this.#listeners.get(`${type}`);
    if (list === undefined) this.#listeners.set(`${type}`, [listener]);
    else list.push(listener);
    this[listenersChanged]?.();
  }

  removeEventListener(type: string, callback: Callback | null, options?: Options): void {
    const listener = this.#find(`${type}`, callback, captures(options));
    if (listener !== undefined) this.#remove(`${type}`, listener);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidType('event', 'an instance of Event', event);
    const state = stateOf(event);
    if (state.dispatching) {
      throw coded(Error, 'ERR_EVENT_RECURSION', `The event "${state.type}" is already being dispatched`);
    }
    state.target = this;
    state.dispatching = true;
    for (const listener of this.#listeners?.get(state.type)?.slice() ?? []) {
      if (state.stoppedAtOnce) break;
      if (listener.removed) continue;
      if (listener.once) this.#remove(state.type, listener);
      const { callback } = listener;
      try {
        if (typeof callback === 'function') callback.call(this, event);
        else callback.handleEvent?.(event);
      } catch (error) {
        reportError(error);
      }
    }
    state.dispatching = false;
    return !event.defaultPrevented;
  }

  #find(type: string, callback: Callback | null, capture: boolean): Listener | undefined {
    return this.#listeners?.get(type)?.find((other) => other.callback === callback && other.capture === capture);
  }

  #remove(type: string, listener: Listener): void {
    const list = this.#listeners?.get(type) ?? [];
    list.splice(list.indexOf(listener), 1);
    if (list.length === 0) this.#listeners?.delete(type);
    listener.removed = true;
    listener.forget?.();
    this[listenersChanged]?.();
  }
}

export function trustedEvent(type: string): Event {
  const event = new Event(type);
  stateOf(event).trusted = true;
  return event;
}

defineInterfaces({ Event, CustomEvent, EventTarget });

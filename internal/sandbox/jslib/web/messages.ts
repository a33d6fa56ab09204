// @engine embedded
// @globals MessageChannel MessagePort MessageEvent
import { timers } from '../runtime';
import { structuredClone } from './clone';
import { defineHandler, Event, EventTarget, listenersChanged, listenersOf } from './events';
import { defineInterfaces, illegalConstructor } from './idl/conventions';

type Init = EventInit & { data?: unknown; origin?: string; lastEventId?: string; source?: unknown; ports?: unknown[] };

export class MessageEvent extends Event {
  readonly #init: Init;

  constructor(type: string, init: Init = {}) {
    super(type, init);
    this.#init = { ...init };
  }

  get data(): unknown {
    return this.#init.data ?? null;
  }
  get origin(): string {
    return this.#init.origin ?? '';
  }
  get lastEventId(): string {
    return this.#init.lastEventId ?? '';
  }
  get source(): unknown {
    return this.#init.source ?? null;
  }
  get ports(): unknown[] {
    return this.#init.ports ?? [];
  }
}

const permit = Symbol('permit');
type NodeListener = (data: unknown) => void;

export class MessagePort extends EventTarget {
  #other: MessagePort | undefined;
  #started = false;
  readonly #waiting: MessageEvent[] = [];
  readonly #nodeListeners = new WeakMap<NodeListener, (event: Event) => void>();

  constructor(key?: symbol, other?: MessagePort) {
    if (key !== permit) throw illegalConstructor();
    super();
    this.#other = other;
    if (other !== undefined) other.#other = this;
    this[listenersChanged] = () => {
      if (listenersOf(this, 'message').length > 0) this.start();
    };
  }

  postMessage(message: unknown, options?: object[] | { transfer?: object[] }): void {
    const transfer = (Array.isArray(options) ? options : options?.transfer) ?? [];
    const ports = transfer.filter((item) => item instanceof MessagePort);
    const event = new MessageEvent('message', { data: structuredClone(message, { transfer }), ports });
    const other = this.#other;
    if (other === undefined) return;
    if (other.#started) other.#deliver(event);
    else other.#waiting.push(event);
  }

  start(): void {
    this.#started = true;
    for (const event of this.#waiting.splice(0)) this.#deliver(event);
  }

  close(): void {
    if (this.#other === undefined) return;
    for (const port of [this, this.#other]) {
      port.#other = undefined;
      port.#deliver(new Event('close'));
    }
  }

  #deliver(event: Event): void {
    timers.setImmediate(() => this.dispatchEvent(event));
  }

  #adapt(listener: NodeListener): (event: Event) => void {
    const adapted = this.#nodeListeners.get(listener) ?? ((event) => listener.call(this, (event as MessageEvent).data));
    this.#nodeListeners.set(listener, adapted);
    return adapted;
  }

  on(type: string, listener: NodeListener): this {
    this.addEventListener(type, this.#adapt(listener));
    return this;
  }

  once(type: string, listener: NodeListener): this {
    this.addEventListener(type, this.#adapt(listener), { once: true });
    return this;
  }

  removeListener(type: string, listener: NodeListener): this {
    this.removeEventListener(type, this.#adapt(listener));
    return this;
  }

  off(type: string, listener: NodeListener): this {
    return this.removeListener(type, listener);
  }

  // A worker's life does not depend on its ports.
  ref(): void {}
  unref(): void {}
}

export class MessageChannel {
  readonly port1 = new MessagePort(permit);
  readonly port2 = new MessagePort(permit, this.port1);
}

defineHandler(MessagePort.prototype, 'message');
defineHandler(MessagePort.prototype, 'messageerror');
defineInterfaces({ MessageEvent, MessagePort, MessageChannel });

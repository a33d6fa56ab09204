// @engine embedded
// @module node:async_hooks
import { bind, checkCallback, currentFrame, enter, type Frame, runIn } from '../runtime';

type Callback = (...args: unknown[]) => unknown;

class AsyncLocalStorage<T> {
  /** Names this instance's value in frames. A new key forgets them all. */
  #key = {};

  static bind(callback: Callback): Callback {
    checkCallback(callback);
    return bind(callback);
  }

  static snapshot(): (callback: Callback, ...args: unknown[]) => unknown {
    return bind((callback: Callback, ...args: unknown[]) => callback(...args));
  }

  #frameWith(store: T | undefined): Frame {
    const { call, stores } = currentFrame();
    return { call, stores: new Map(stores).set(this.#key, store) };
  }

  getStore(): T | undefined {
    return currentFrame().stores?.get(this.#key) as T | undefined;
  }

  run(store: T | undefined, callback: Callback, ...args: unknown[]): unknown {
    return runIn(this.#frameWith(store), callback, ...args);
  }

  exit(callback: Callback, ...args: unknown[]): unknown {
    return this.run(undefined, callback, ...args);
  }

  enterWith(store: T): void {
    enter(this.#frameWith(store));
  }

  disable(): void {
    this.#key = {};
  }
}

let lastId = 1;

class AsyncResource {
  readonly #frame = currentFrame();
  readonly #id = ++lastId;

  static bind(callback: Callback, _type?: string, self?: unknown): Callback {
    return new AsyncResource().bind(callback, self);
  }

  runInAsyncScope(callback: Callback, self?: unknown, ...args: unknown[]): unknown {
    return runIn(this.#frame, () => callback.apply(self, args));
  }

  bind(callback: Callback, self?: unknown): Callback {
    checkCallback(callback);
    const resource = this;
    function bound(this: unknown, ...args: unknown[]): unknown {
      return resource.runInAsyncScope(callback, self ?? this, ...args);
    }
    return Object.defineProperty(bound, 'length', { value: callback.length });
  }

  emitDestroy(): this {
    return this;
  }

  asyncId(): number {
    return this.#id;
  }

  triggerAsyncId(): number {
    return 0;
  }
}

/** The engine has no promise hooks. Tracers enable a hook while they load, so it exists and never fires. */
function createHook(): object {
  const hook: object = { enable: () => hook, disable: () => hook };
  return hook;
}

export default {
  AsyncLocalStorage,
  AsyncResource,
  createHook,
  executionAsyncId: (): number => 0,
  triggerAsyncId: (): number => 0,
  executionAsyncResource: currentFrame,
};

/** Gives a class the property `on<type>`, whose value is one of the listeners. */
export function defineHandler(prototype: object, type: string): void {
  const handlers = new WeakMap<EventTarget, unknown>();
  function listener(this: EventTarget, event: Event): void {
    (handlers.get(this) as (event: Event) => void).call(this, event);
  }
  Object.defineProperty(prototype, `on${type}`, {
    get(this: EventTarget) {
      return handlers.get(this) ?? null;
    },
    set(this: EventTarget, handler: unknown) {
      handlers.set(this, handler);
      if (typeof handler === 'function') this.addEventListener(type, listener);
      else this.removeEventListener(type, listener);
    },
    enumerable: true,
    configurable: true,
  });
}

// @engine embedded
// @globals Event CustomEvent EventTarget AbortController AbortSignal DOMException
export { AbortController, AbortSignal } from './events/abort';
export { DOMException } from './events/exception';
export { defineHandler } from './events/handler';
export { CustomEvent, Event, EventTarget, listenersChanged, listenersOf } from './events/target';

// @engine embedded
// @globals Event CustomEvent EventTarget AbortController AbortSignal DOMException
export { AbortController, AbortSignal } from './events/abort';
export { DOMException } from './events/exception';
export { CustomEvent, defineHandler, Event, EventTarget, listenersChanged, listenersOf } from './events/target';

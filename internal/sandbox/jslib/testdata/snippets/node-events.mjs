import EventEmitter, {
  addAbortListener,
  errorMonitor,
  getEventListeners,
  getMaxListeners,
  on,
  once,
  setMaxListeners,
} from 'node:events';
import { inherits } from 'node:util';

const outcome = (action) => {
  try {
    return action() ?? null;
  } catch ({ name, code, message }) {
    return `${name} ${code}: ${message}`;
  }
};

export function order() {
  const emitter = new EventEmitter();
  const seen = [];
  const late = () => seen.push('late');
  emitter.on('removeListener', (name) => seen.push(`-${name}`)).on('newListener', (name) => seen.push(`+${name}`));
  emitter
    .on('a', () => emitter.off('a', late))
    .on('a', late)
    .prependOnceListener('a', (...args) => seen.push(args));
  seen.push(emitter.listenerCount('a'), emitter.listenerCount('a', late), typeof emitter.rawListeners('a')[0].listener);
  seen.push(emitter.emit('a', 1, 2), emitter.emit('a'), emitter.emit('toString'), emitter.eventNames());
  return [seen, emitter.removeAllListeners().eventNames(), emitter._eventsCount];
}

export function inheritance() {
  function Old() {
    EventEmitter.call(this);
  }
  inherits(Old, EventEmitter);
  const mixed = Object.assign({}, EventEmitter.prototype);
  return [new Old(), mixed, Object.create(EventEmitter.prototype)].map((each) => [
    each.emit('a'),
    each.on('a', () => {}).emit('a'),
    each.getMaxListeners(),
  ]);
}

export function errors() {
  const emitter = new EventEmitter();
  const watched = [];
  emitter.on(errorMonitor, (error) => watched.push(String(error)));
  const actions = [
    () => emitter.emit('error', new RangeError('hot')),
    () => emitter.emit('error', 'text'),
    () => emitter.on('a', 1),
    () => emitter.setMaxListeners(-1),
  ];
  return [actions.map(outcome), watched];
}

export async function capturedRejection() {
  const emitter = new EventEmitter({ captureRejections: true });
  emitter.on('a', () => Promise.reject(new Error('late'))).emit('a');
  return (await once(emitter, 'error'))[0].message;
}

export async function waiting() {
  const emitter = new EventEmitter();
  const target = new EventTarget();
  const controller = new AbortController();
  const waits = [
    once(emitter, 'a'),
    once(emitter, 'b', controller),
    once(emitter, 'c'),
    once(target, 'd').then(([event]) => event.type),
  ];
  const listening = getEventListeners(target, 'd').length;
  emitter.emit('a', 1, 2);
  controller.abort('enough');
  emitter.emit('error', new Error('broken'));
  target.dispatchEvent(new Event('d'));
  const results = await Promise.allSettled(waits);
  return [
    results.map(({ value, reason }) => value ?? [reason.name, reason.message, reason.cause ?? null]),
    listening,
    emitter.eventNames(),
  ];
}

export async function iterating() {
  const emitter = new EventEmitter();
  const seen = [];
  const events = on(emitter, 'a');
  emitter.emit('a', 1);
  emitter.emit('a', 2, 3);
  setTimeout(() => emitter.emit('a', 4) && emitter.emit('error', new Error('end')));
  try {
    for await (const args of events) seen.push(args);
  } catch (error) {
    seen.push(error.message);
  }
  return [seen, emitter.eventNames()];
}

export function signals() {
  const controller = new AbortController();
  const seen = [];
  setMaxListeners(30, controller.signal);
  addAbortListener(controller.signal, () => seen.push('kept'));
  addAbortListener(controller.signal, () => seen.push('disposed'))[Symbol.dispose]();
  controller.abort();
  return [seen, getMaxListeners(controller.signal)];
}

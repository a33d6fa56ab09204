const thrown = (action) => {
  try {
    return action();
  } catch (error) {
    return [error.name, error.code, error.message];
  }
};

export function listeners() {
  const target = new EventTarget();
  const seen = [];
  const controller = new AbortController();
  const plain = (event) => seen.push(['plain', event.detail, event.eventPhase, event.currentTarget === target]);
  target.addEventListener('a', plain);
  target.addEventListener('a', plain);
  target.addEventListener('a', () => seen.push('once'), { once: true });
  target.addEventListener('a', { handleEvent: () => seen.push('object') }, { signal: controller.signal });
  target.dispatchEvent(new CustomEvent('a', { detail: 1 }));
  controller.abort();
  target.dispatchEvent(new CustomEvent('a'));
  target.removeEventListener('a', plain);
  target.dispatchEvent(new Event('a'));
  return seen;
}

export function stopping() {
  const target = new (class extends EventTarget {})();
  const seen = [];
  target.addEventListener('a', (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  });
  target.addEventListener('a', () => seen.push('late'));
  const event = new Event('a', { cancelable: true });
  return [target.dispatchEvent(event), target.dispatchEvent(new Event('a')), event.currentTarget, `${event}`, seen];
}

export const misuse = () => [
  thrown(() => new Event()),
  thrown(() => new EventTarget().dispatchEvent({})),
  thrown(() => new AbortSignal()),
  thrown(() => AbortSignal.timeout(-1)),
  thrown(() => AbortSignal.any([1])),
];

export function aborting() {
  const controller = new AbortController();
  const { signal } = controller;
  const inner = AbortSignal.any([signal, new AbortController().signal]);
  const outer = AbortSignal.any([inner]);
  const seen = [];
  signal.onabort = (event) => seen.push([event.type, event.isTrusted, outer.aborted]);
  outer.addEventListener('abort', () => seen.push('outer'));
  controller.abort();
  controller.abort('again');
  return [seen, thrown(() => outer.throwIfAborted()), AbortSignal.any([AbortSignal.abort(null)]).reason];
}

export async function timeout() {
  const alive = setTimeout(() => {}, 5000);
  const source = AbortSignal.timeout(1);
  const event = await new Promise((resolve) => AbortSignal.any([source]).addEventListener('abort', resolve));
  clearTimeout(alive);
  return [source.aborted, thrown(() => event.target.throwIfAborted())];
}

export function exceptions() {
  const error = new DOMException('gone', { name: 'NotFoundError', cause: 1 });
  return [
    error instanceof Error,
    `${error}`,
    error.code,
    error.cause,
    error.stack.split('\n')[0],
    DOMException.ABORT_ERR,
  ];
}

export async function messages() {
  const { port1, port2 } = new MessageChannel();
  const sent = { at: new Date(0) };
  port1.postMessage(sent);
  const { data } = await new Promise((resolve) => {
    port2.onmessage = resolve;
  });
  port2.postMessage('back');
  const back = await new Promise((resolve) => port1.once('message', resolve));
  port1.close();
  return [data, data === sent, back];
}

export async function timeline() {
  const observed = new Promise((resolve) => {
    new PerformanceObserver((list, observer) => {
      observer.disconnect();
      resolve(list.getEntries().map(({ name }) => name));
    }).observe({ entryTypes: ['measure'] });
  });
  performance.mark('a', { startTime: 1, detail: { n: 1 } });
  performance.mark('b', { startTime: 4 });
  const spans = [performance.measure('ab', 'a', 'b'), performance.measure('c', { end: 'b', duration: 2 })];
  performance.clearMarks('b');
  const agrees = Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 1000;
  const missing = thrown(() => performance.measure('x', 'b'));
  return [spans, performance.getEntriesByType('mark'), agrees, missing, await observed];
}

export const globals = () => [navigator.userAgent.split('/')[0], navigator.hardwareConcurrency > 0, typeof self];

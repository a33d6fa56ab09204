// @module node:worker_threads
// A tool runs on one thread. Packages ask whether it is the main one, and get a true answer.
import { lazy } from '../runtime';
import { lacking, notSupported } from './misuse';

const environment = new Map<unknown, unknown>();

const threads = {
  ...lacking('node:worker_threads', ['Worker', 'receiveMessageOnPort', 'moveMessagePortToContext']),
  isMainThread: true,
  isInternalThread: false,
  parentPort: null,
  workerData: null,
  threadId: 0,
  resourceLimits: {},
  SHARE_ENV: Symbol.for('nodejs.worker_threads.SHARE_ENV'),
  getEnvironmentData: (key: unknown): unknown => environment.get(key),
  setEnvironmentData: (key: unknown, value: unknown): void => void environment.set(key, value),
  // These guard objects against being sent to another thread, which cannot happen.
  markAsUncloneable(): void {},
  markAsUntransferable(): void {},
};
for (const name of ['MessageChannel', 'MessagePort', 'BroadcastChannel'] as const) {
  lazy(threads, name, () => globalThis[name] ?? notSupported(`node:worker_threads.${name}`), true);
}

export default threads;

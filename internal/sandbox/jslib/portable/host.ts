// Under Node, a packed toolset has this file in place of the parts of the runtime that need the sandbox.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Buffer } from 'node:buffer';
import type { Call } from '../runtime/call';
import type { Fault } from '../runtime/explain';

export { contentsOf } from '../runtime/content';
export { toJSON } from '../runtime/json';

export class CallError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const calls = new AsyncLocalStorage<Call>();

export const currentCall = (): Call | undefined => calls.getStore();

/** Node runs on V8. */
export const embedded = undefined;

export const services = (): object => ({});

/** A packed function comes through the style `packed`. */
export const octopus = { recognises: (): boolean => false };

/** Plain Node has no Go to word faults. */
function explain(faults: string, more: number): string {
  const lines = (JSON.parse(faults) as Fault[]).map(({ path, message, expected, got }) => {
    const text = message ?? (got ? `expected ${expected}, got ${got}` : `is required, expected ${expected}`);
    return path ? `${path}: ${text}` : text;
  });
  return lines.join('; ') + (more > 0 ? `; and ${more} more` : '');
}

const natives: Record<string, unknown> = {
  'schema.explain': explain,
  'buffer.encode': (text: string, encoding: BufferEncoding) => Buffer.from(text, encoding),
  'buffer.decode': (bytes: Uint8Array, encoding: BufferEncoding) => Buffer.from(bytes).toString(encoding),
};

export const native = (name: string): unknown => natives[name];

/** Stands for whatever asks toolrack's host. `subject` is a unit or an operation, such as `modules/sql` or `items.find`. */
function needsHost(subject = 'this'): never {
  const message = `${subject.replace(/^.*\/|\..*$/g, '')} works only when toolrack runs the tool, and not in plain Node`;
  throw Object.assign(new Error(message), { code: 'ERR_NOT_SUPPORTED' });
}

export { needsHost as link, needsHost as request, needsHost as describeFailure };

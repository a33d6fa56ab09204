// @module node:readline/promises
import { abortError } from './misuse';
import { Interface as CallbackInterface } from './readline';

class Interface extends CallbackInterface {
  question(query: string, options: object = {}): Promise<string> {
    return new Promise((resolve, reject) => {
      const { signal } = options as { signal?: AbortSignal };
      if (signal?.aborted) throw abortError(signal);
      signal?.addEventListener('abort', () => reject(abortError(signal)), { once: true });
      super.question(query, options, resolve);
    });
  }
}

export default {
  Interface,
  createInterface: (...args: ConstructorParameters<typeof Interface>): Interface => new Interface(...args),
};

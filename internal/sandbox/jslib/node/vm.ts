// @engine embedded
// @module node:vm
// Code can run in the tool's own context. A new context is refused, for one that only looked separate would mislead.
import { lacking } from './misuse';

// biome-ignore lint/security/noGlobalEval: running code is this module's job
const evaluate = globalThis.eval;

const runInThisContext = (code: string): unknown => evaluate(`${code}`);
const contexts = lacking('node:vm', ['createContext', 'runInContext', 'runInNewContext']);

class Script {
  readonly #code: string;

  constructor(code: string) {
    this.#code = code;
  }

  runInThisContext(): unknown {
    return runInThisContext(this.#code);
  }
}
Object.assign(Script.prototype, contexts);

export default {
  ...contexts,
  Script,
  runInThisContext,
  compileFunction: (code: string, parameters: string[] = []): unknown => new Function(...parameters, code),
  isContext: (): boolean => false,
};

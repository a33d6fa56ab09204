// @module @dtplatform/agent-core

/** The base of Twinit's tools. A subclass sets `name`, `description` and `schema`, and has a `_call` method. */
export class AbstractTool {
  requestContext: unknown;

  constructor(options?: { requestContext?: unknown }) {
    this.requestContext = options?.requestContext;
  }
}

Object.assign(AbstractTool, { [Symbol.for('toolrack.style')]: 'twinit' });

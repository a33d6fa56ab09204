/** The index of this library, which the bundler makes from its files. */
declare module 'toolrack:library' {
  /** The unit behind each built-in module. It is empty for a module of Node's that is not supported, and `engine` for V8's own. */
  export const builtins: Record<string, string>;
  /** The kinds of frame, which the Go package `wire` numbers and describes. */
  export const Kind: Record<FromHost | FromWorker, number>;
  type FromHost = 'Unit' | 'Compile' | 'Start' | 'Call' | 'Cancel' | 'Revoke' | 'Reply' | 'Refusal';
  type FromWorker =
    'Result' | 'Failure' | 'Request' | 'Log' | 'Progress' | 'Notify' | 'Wait' | 'Link' | 'Running' | 'Compute';
  /** The host's operations that a cancelled call may still ask for: they read or close what is open already. */
  export const allowedAfterCancel: string[];
  /** The first thing that a worker writes. */
  export const greeting: string;
  /** The path of each global, with the unit that exports it. */
  export const globals: [path: string[], unit: string][];
}

/** The index of this library, which the bundler makes from its files. */
declare module 'toolrack:library' {
  /** The unit behind each built-in module. It is empty for a module of Node's that is not supported. */
  export const builtins: Record<string, string>;
  /** The path of each global, with the unit that exports it. */
  export const globals: [path: string[], unit: string][];
}

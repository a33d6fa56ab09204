import type { Call } from '../runtime/call';
import type { Schema } from '../runtime/schema';
import { services } from '../runtime/services';
import { settings } from '../runtime/settings';

/** One way in which a file exports a tool: `['tools', 'search']` is the key `search` of the export `tools`. */
export interface Export {
  file: string;
  stem: string;
  path: string[];
  inList: boolean;
  /** What the object that holds the tool calls itself, as `{ displayName, tool }` does. */
  label?: string | undefined;
}

/** A tool in the one shape that the worker runs, whatever style it was written in. */
export interface Definition {
  name: string;
  description: string | undefined;
  title?: string | undefined;
  /** MCP's `annotations`, such as `readOnlyHint`. */
  annotations?: { title?: string } | undefined;
  input: Schema;
  output?: Schema;
  /** The tool validates and transforms again by itself, so it is handed the input as it came. */
  takesRawInput?: boolean;
  /** The name of the tool's class, which a Twinit descriptor must agree with. */
  className?: string;
  idempotent?: boolean | undefined;
  needsApproval?(input: unknown, call: Call): unknown;
  /** `needsApproval` is true whatever the input, so a listing can say so. */
  alwaysAsks?: boolean | undefined;
  execute: ((input: unknown, call: Call) => unknown) | undefined;
  /** What a model is handed in place of the result. */
  forModel?(result: unknown, input: unknown, call: Call): unknown;
}

/** One system's way of writing tools. */
export interface Style<T> {
  name: string;
  recognises(value: T): boolean;
  define(value: T, exports: Export[]): Definition;
}

/** Marks the tools that the built-in modules make, with the name of their style. */
export const mark = Symbol.for('toolrack.style');

const isPosition = (key = ''): boolean => /^\d+$/.test(key);

/** Passes over keys that say nothing: a number, and the `tool` of an object that wraps one. */
function telling(given: Export): Export {
  const wrapped = given.path.length > 1 && given.path.at(-1) === 'tool' && given.path.at(-2) !== 'tools';
  const path = wrapped ? given.path.slice(0, -1) : given.path;
  const inList = isPosition(path.at(-1));
  if (wrapped && inList && given.label) return { ...given, path: [given.label.replace(/\s+/g, '_')], inList: false };
  return { ...given, path, inList };
}

/** A key in an object of tools is what a model would be shown, so it beats an export's name, which beats the file's. */
export function exportedName(exports: Export[]): string {
  const rank = ({ path, inList }: Export): number => {
    if (inList) return 3;
    if (path.at(-1) === 'default') return 2;
    return path.length > 1 ? 0 : 1;
  };
  const { stem, path, inList } = exports.map(telling).reduce((best, next) => (rank(next) < rank(best) ? next : best));
  const names = path.map((key) => (key === 'default' ? stem : key));
  return names.slice(inList ? -2 : -1).join('_');
}

/** The project's `[context]` with the tool's own `[tools.X]` context and the services laid over it, as a new object. */
export function contextOf(call: Call): Record<string, unknown> {
  call.head.fullContext ??= { ...settings.context, ...call.head.context, ...services() };
  return { ...call.head.fullContext };
}

export const alwaysAsk = { needsApproval: () => true, alwaysAsks: true };

export type Approval<Options> = boolean | ((input: unknown, options: Options) => unknown);

export function approvalOf<Options>(
  rule: Approval<Options> | undefined,
  optionsOf: (call: Call) => Options,
): Pick<Definition, 'needsApproval' | 'alwaysAsks'> {
  if (typeof rule === 'function') return { needsApproval: (input, call) => rule(input, optionsOf(call)) };
  return rule ? alwaysAsk : {};
}

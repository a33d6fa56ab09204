import type { Call } from '../runtime/call';
import { type JSONSchema, schemaOf } from '../runtime/schema';
import { type Definition, mark, type Style } from './style';
import { xmcp } from './xmcp';

/** A tool of any style as `toolrack pack` hands it on, with what its file's name and its project said of it. */
export interface Packed {
  [mark]?: string;
  name: string;
  description: string;
  inputSchema: JSONSchema;
  /** The schema as it was written, of which `inputSchema` is the form that models are shown. */
  fullSchema?: JSONSchema;
  approval?: boolean;
  /** Its strings name variables. */
  context?: Record<string, unknown>;
  /** The exports of the tool's file, and the keys that lead to it there, joined by dots. */
  exports: Holder;
  path: string;
  /** An Octopus function, whose file's default export runs the file's top level anew. */
  isFunction?: boolean;
}

type Holder = Record<string, unknown>;

/** A key may have dots of its own. */
function valueAt(holder: unknown, path: string): unknown {
  if (Object(holder) !== holder) return undefined;
  return Object.keys(holder as Holder)
    .filter((key) => `${path}.`.startsWith(`${key}.`))
    .map((key) =>
      key === path ? (holder as Holder)[key] : valueAt((holder as Holder)[key], path.slice(key.length + 1)),
    )
    .find((value) => value !== undefined);
}

function asFunction({ exports, inputSchema, fullSchema }: Packed): Pick<Definition, 'input' | 'execute'> {
  const start = exports.default as (global: object) => (input: unknown) => unknown;
  return {
    input: schemaOf(fullSchema ?? inputSchema),
    execute(input, { head: { caller } }) {
      const ids = { __tenantId: caller.tenant, __agentId: caller.agent, __userId: caller.user };
      const own = Object.create(null, Object.getOwnPropertyDescriptors(ids));
      return start(new Proxy(own, { get: (_, key) => Reflect.get(key in own ? own : globalThis, key) }))(input);
    },
  };
}

function asWritten({ exports, path, name }: Packed, styles: Style<never>[]): Definition {
  const tool = valueAt(exports, path) as never;
  const style = Object(tool) === tool && styles.find((candidate) => candidate.recognises(tool));
  const place = [{ file: name, stem: name, path: [name], inList: false }];
  if (style) return style.define(tool, place);
  if (path === 'default' && xmcp.recognises(exports as never)) return xmcp.define(exports as never, place);
  throw new TypeError(`the package no longer exports ${name} when it is loaded here`);
}

function expand(context: object): object {
  const fill = (text: string): string => text.replace(/\$\{([\w.-]+)\}/g, (_, name) => process.env[name] ?? '');
  return JSON.parse(JSON.stringify(context), (_, value) => (typeof value === 'string' ? fill(value) : value));
}

/** Makes the style of packed tools, each of which is in one of `styles`. */
export const packedOver = (styles: Style<never>[]): Style<Packed> => ({
  name: 'packed',
  recognises: (tool) => tool[mark] === 'packed',
  define(tool) {
    const written: Partial<Definition> & Pick<Definition, 'input'> = tool.isFunction
      ? asFunction(tool)
      : asWritten(tool, styles);
    const withContext = (step: Definition['execute']): Definition['execute'] =>
      step &&
      ((input: unknown, call: Call) => {
        if (tool.context) call.head.context = { ...expand(tool.context), ...call.head.context };
        return step(input, call);
      });
    return {
      ...written,
      name: tool.name,
      description: written.description || tool.description,
      needsApproval: tool.approval ? () => true : withContext(written.needsApproval),
      alwaysAsks: tool.approval || written.alwaysAsks,
      execute: withContext(written.execute),
    };
  },
});

// Gives each tool of a packed toolset the shape of an OpenAssistant tool, for plain Node.
import { randomUUID } from 'node:crypto';
import { convertToVercelAiTool as toAiTool } from '../modules/openassistant';
import type { Call, Caller } from '../runtime/call';
import { explain } from '../runtime/explain';
import type { JSONSchema } from '../runtime/schema';
import { settings } from '../runtime/settings';
import { unfold } from '../runtime/unfold';
import { packed } from '../styles';
import type { Packed } from '../styles/packed';
import { CallError, calls } from './host';

export { convertToLangchainTool } from '../modules/openassistant';

interface Options {
  toolCallId?: string;
  abortSignal?: AbortSignal;
  context?: object;
  caller?: Partial<Caller>;
}

interface Tool {
  name: string;
  description: string;
  parameters: JSONSchema;
  context: object;
  needsApproval?(args: unknown, options?: Options): Promise<boolean>;
  execute(args: unknown, options?: Options): Promise<{ llmResult: unknown; additionalData?: unknown }>;
}

function callOf(own: object | undefined, options: Options = {}): Call {
  const caller = { tenant: 'default', user: '', agent: '', namespaces: [], ...options.caller };
  const signal = options.abortSignal ?? new AbortController().signal;
  settings.dir = settings.worktree = process.cwd();
  return {
    callId: options.toolCallId ?? randomUUID(),
    head: { caller, context: { ...own, ...options.context } },
    signal,
    get cancelled() {
      return signal.aborted;
    },
    progress(): void {},
  } as unknown as Call;
}

/** Makes the values that JSON lacks, where the schema marks them. One that is already made stays. */
function revive(value: unknown, schema: JSONSchema | undefined): unknown {
  if (value == null || typeof schema !== 'object') return value;
  const kind = schema['x-toolrack'];
  if (kind === 'date' && typeof value === 'string') return new Date(value);
  if (kind === 'bigint' && /^-?\d+$/.test(String(value))) return BigInt(value as string);
  const branches = ((schema.anyOf ?? schema.oneOf ?? []) as JSONSchema[]).filter(({ type }) => type !== 'null');
  if (branches.length === 1) return revive(value, branches[0]);
  if (Array.isArray(value)) {
    const items = value.map((item, i) => revive(item, (schema.prefixItems as JSONSchema[])?.[i] ?? schema.items));
    if (kind === 'map') return new Map(items as [unknown, unknown][]);
    return kind === 'set' ? new Set(items) : items;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  const entries = Object.entries(value).map(
    ([key, item]) =>
      [key, revive(item, schema.properties?.[key] ?? (schema.additionalProperties as JSONSchema))] as const,
  );
  return kind === 'map' ? new Map(entries) : Object.fromEntries(entries);
}

export function portable(source: Packed): Tool {
  const definition = packed.define(source, []);
  const { name, description = '', needsApproval } = definition;
  const revived = (args: unknown): unknown => revive(args ?? {}, source.fullSchema ?? source.inputSchema);
  const parse = async (args: unknown): Promise<unknown> => {
    const given = revived(args);
    const { value, issues } = await definition.input.check(given);
    if (issues) throw new CallError('invalid_input', explain(issues, given));
    return definition.takesRawInput ? given : value;
  };

  // LangChain reads this as JSON Schema, and the AI SDK as a Standard Schema. It hands the input on as it came,
  // so that the tool's own schema transforms it only once.
  const listed = (): JSONSchema => structuredClone(source.inputSchema);
  const parameters = Object.defineProperty(listed(), '~standard', {
    value: {
      version: 1,
      vendor: 'toolrack',
      jsonSchema: { input: listed, output: listed },
      async validate(value: unknown) {
        const { issues } = await definition.input.check(revived(value));
        return issues ? { issues } : { value };
      },
    },
  });

  async function run(args: unknown, call: Call): ReturnType<Tool['execute']> {
    const input = await parse(args);
    let result = await definition.execute?.(input, call);
    if (result instanceof Response || Symbol.asyncIterator in Object(result)) result = await unfold(result, call);
    const checked = await definition.output?.check(result);
    if (checked?.issues) {
      throw new CallError('tool_error', `the result breaks its output schema: ${explain(checked.issues, result)}`);
    }
    const whole = checked ? checked.value : result;
    const llmResult = definition.forModel ? await definition.forModel(result, input, call) : whole;
    const additionalData = call.data ?? (definition.forModel && whole);
    return {
      llmResult,
      ...(additionalData !== undefined && { additionalData }),
      ...(call.attachments && { attachments: call.attachments }),
    };
  }

  const tool: Tool = {
    name,
    description,
    parameters,
    context: {},
    // `this` is a copy of the tool where an application has given it a context.
    execute(this: Tool | undefined, args, options) {
      const call = callOf(this?.context, options);
      return calls.run(call, run, args, call);
    },
  };
  if (needsApproval) {
    tool.needsApproval = async function (this: Tool | undefined, args, options) {
      return Boolean(await needsApproval(await parse(args), callOf(this?.context, options)));
    };
  }
  return tool;
}

/** Returns what the AI SDK's `tool()` takes. */
export function convertToVercelAiTool(tool: Tool): object {
  return { ...toAiTool(tool), needsApproval: tool.needsApproval?.bind(tool) };
}

// @module @openassistant/utils
import { currentCall } from '../runtime';

export * from './openassistant/data';
export * from './openassistant/stores';

interface Options {
  toolCallId?: string;
  abortSignal?: AbortSignal;
  context?: object;
}

interface OpenAssistantTool {
  name?: string;
  description: string;
  parameters: unknown;
  context?: object;
  onToolCompleted?(toolCallId: string, additionalData: unknown): void;
  execute(args: unknown, options: Options): Promise<{ llmResult: unknown; additionalData?: unknown }>;
}

/** Runs a tool with `context` laid over its own. A framework's model gets `llmResult` alone. */
async function run(tool: OpenAssistantTool, args: unknown, options: Options, context?: object): Promise<unknown> {
  // The prototype is kept, for a context that is an instance with methods.
  const merged = Object.assign(Object.create(Object.getPrototypeOf(tool.context ?? {})), tool.context, context);
  const { llmResult, additionalData } = await tool.execute(args, { ...options, context: merged });
  const call = currentCall();
  if (call !== undefined && additionalData !== undefined) call.data = additionalData;
  if (options.toolCallId) tool.onToolCompleted?.(options.toolCallId, additionalData);
  return llmResult;
}

/** Returns what the AI SDK's `tool()` takes. */
export function convertToVercelAiTool(tool: OpenAssistantTool): object {
  return {
    description: tool.description,
    inputSchema: tool.parameters,
    execute: (args: unknown, options: Options & { experimental_context?: object } = {}) =>
      run(tool, args, options, options.context ?? options.experimental_context),
  };
}

type GetToolOptions = { toolContext?: object; isExecutable?: boolean } & Pick<OpenAssistantTool, 'onToolCompleted'>;

/** Returns a tool for version 4 of the AI SDK. */
export function getTool({ tool, options = {} }: { tool: OpenAssistantTool; options?: GetToolOptions }): object {
  const { toolContext: context, onToolCompleted, isExecutable } = options;
  const execute = (args: unknown, given: Options = {}) => run({ ...tool, context, onToolCompleted }, args, given);
  return { description: tool.description, parameters: tool.parameters, ...(isExecutable && { execute }) };
}

interface AiTool {
  description?: string;
  inputSchema?: unknown;
  parameters?: unknown;
  execute?(args: unknown, options: object): unknown;
}

export function convertFromVercelAiTool(tool: AiTool): object {
  const execute = async (args: unknown, options?: Options): Promise<object> => ({
    llmResult: await tool.execute?.(args, { toolCallId: '', messages: [], ...options }),
  });
  const parameters = tool.inputSchema ?? tool.parameters;
  return { description: tool.description ?? '', parameters, ...(tool.execute && { execute }) };
}

interface LangchainConfig {
  signal?: AbortSignal;
  toolCall?: { id?: string };
  context?: object;
  configurable?: object;
}

/** Returns both arguments of LangChain's `tool()` in one: the function, with the fields on it. */
export function convertToLangchainTool(tool: OpenAssistantTool): object {
  // A DynamicStructuredTool passes its run manager before the config.
  const func = (args: unknown, second?: LangchainConfig, third?: LangchainConfig): Promise<unknown> => {
    const { toolCall, signal, context, configurable } = third ?? second ?? {};
    const options = { toolCallId: toolCall?.id ?? currentCall()?.callId, abortSignal: signal };
    return run(tool, args, options, context ?? configurable);
  };
  const fields = { name: tool.name, description: tool.description, schema: tool.parameters, func };
  // The bundler has LangChain's tool() look here when it is given no second argument.
  const lone = { [Symbol.for('toolrack.fields')]: { value: fields } };
  return Object.defineProperties(func, { ...Object.getOwnPropertyDescriptors(fields), ...lone });
}

/** Marks a tool for type checkers, and returns it as it is. */
export const extendedTool = <T>(tool: T): T => tool;

export const generateId = (): string => crypto.randomUUID();

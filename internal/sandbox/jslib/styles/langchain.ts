import { type Call, CallError } from '../runtime/call';
import { takeIfBlocks } from '../runtime/content';
import { toJSON } from '../runtime/json';
import { schemaOf } from '../runtime/schema';
import { approvalIn } from './approval';
import { contextOf, exportedName, type Style } from './style';

interface Tool {
  lc_namespace?: string[];
  /** What the tool was made from, with the fields that LangChain has no use for. */
  lc_kwargs?: object;
  name: string;
  description: string;
  schema: unknown;
  responseFormat?: string;
  invoke(input: unknown, config: object): Promise<unknown>;
  _call?(input: unknown, runManager: unknown, config?: Config): unknown;
}

interface Config {
  toolCall?: object;
  config?: object;
}

interface ToolMessage {
  lc_direct_tool_output?: boolean;
  content: unknown;
  artifact?: unknown;
  status?: string;
}

/** The tool calls in flight, by the inner `config` that LangChain passes on untouched. */
const toolCalls = new WeakMap<object, object>();
const prepared = new WeakSet<Tool>();

/**
 * LangChain turns a result into text when it sees a tool call. So the call is added after it has looked.
 * A runnable's `asTool()` has no `_call`, and gets no tool call from an agent either.
 */
function addToolCallLate(tool: Tool): void {
  const run = tool._call;
  if (run === undefined || prepared.has(tool)) return;
  prepared.add(tool);
  function _call(this: Tool, input: unknown, runManager: unknown, config?: Config): unknown {
    const toolCall = config?.config && toolCalls.get(config.config);
    return run?.call(this, input, runManager, toolCall ? { toolCall, ...config } : config);
  }
  Reflect.defineProperty(tool, '_call', { value: _call, writable: true, configurable: true });
}

/** What an agent's ToolNode passes, which LangChain calls the ToolRuntime. */
function runtimeOf(call: Call, toolCall: object): Config {
  const context = contextOf(call);
  const writer = (chunk: unknown): void => call.progress(typeof chunk === 'string' ? chunk : toJSON(chunk));
  const config = { signal: call.signal, context, configurable: context, writer };
  toolCalls.set(config, toolCall);
  const runtime = { ...config, config, toolCallId: call.callId, state: { messages: [] } };
  return runtime;
}

export const langchain: Style<Tool> = {
  name: 'langchain',
  recognises: (tool) =>
    Array.isArray(tool.lc_namespace) && typeof tool.invoke === 'function' && 'schema' in tool && 'description' in tool,
  define: (tool, exports) => ({
    name: tool.name ?? exportedName(exports),
    description: tool.description,
    input: schemaOf(tool.schema),
    takesRawInput: true,
    ...approvalIn(tool, tool.lc_kwargs),
    async execute(args, call) {
      // LangChain gives the artifact only in answer to a tool call, and then also turns the content into text.
      const wantsMessage = tool.responseFormat === 'content_and_artifact';
      const toolCall = { type: 'tool_call', id: call.callId, name: tool.name, args };
      addToolCallLate(tool);
      const result = await tool.invoke(wantsMessage ? toolCall : args, runtimeOf(call, toolCall));
      const message = result as ToolMessage | undefined;
      if (!message?.lc_direct_tool_output || !('content' in message)) return takeIfBlocks(result, call);
      const content = takeIfBlocks(message.content, call);
      if (message.status === 'error') {
        throw new CallError('tool_error', typeof content === 'string' ? content : toJSON(content));
      }
      call.data = message.artifact;
      return content;
    },
  }),
};

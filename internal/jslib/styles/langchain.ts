import { takeIfBlocks } from '../runtime/content';
import { schemaOf } from '../runtime/schema';
import { contextOf, exportedName, type Style } from './style';

interface Tool {
  lc_namespace?: string[];
  name: string;
  description: string;
  schema: unknown;
  responseFormat?: string;
  invoke(input: unknown, config: object): Promise<unknown>;
}

interface ToolMessage {
  lc_direct_tool_output?: boolean;
  content: unknown;
  artifact?: unknown;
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
    async execute(args, call) {
      // LangChain gives the artifact only in answer to a tool call, and then also turns the content into text.
      const wantsMessage = tool.responseFormat === 'content_and_artifact';
      const input = wantsMessage ? { type: 'tool_call', id: call.callId, name: tool.name, args } : args;
      const context = contextOf(call);
      const result = await tool.invoke(input, { signal: call.signal, context, configurable: context });
      const message = result as ToolMessage | undefined;
      if (!message?.lc_direct_tool_output || !('content' in message)) return takeIfBlocks(result, call);
      call.data = message.artifact;
      return takeIfBlocks(message.content, call);
    },
  }),
};

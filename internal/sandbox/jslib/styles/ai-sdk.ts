import type { Call } from '../runtime/call';
import { takeBlocks } from '../runtime/content';
import { schemaOf } from '../runtime/schema';
import { wantsApproval } from './approval';
import { type Approval, approvalOf, contextOf, exportedName, type Style } from './style';

type ModelOutput = { type: string; value?: unknown; reason?: string };

export interface AiTool {
  title?: string;
  description?: string | ((options: object) => string);
  inputSchema?: unknown;
  /** What the input's schema was called before version 5. */
  parameters?: unknown;
  outputSchema?: unknown;
  needsApproval?: Approval<object>;
  execute?(input: unknown, options: object): unknown;
  toModelOutput?(options: object): ModelOutput | Promise<ModelOutput>;
}

/** The second argument of `execute`. */
export function optionsOf(call: Call, context = contextOf(call)): object {
  return {
    toolCallId: call.callId,
    messages: [],
    context,
    experimental_context: context,
    get abortSignal() {
      return call.signal;
    },
  };
}

async function modelOutput(tool: AiTool, output: unknown, input: unknown, call: Call): Promise<unknown> {
  // Version 5 passes the output itself, and later ones pass it as a field. This argument serves both.
  const options = { ...(typeof output === 'object' && output), toolCallId: call.callId, input, output };
  const { type, value, reason } = (await tool.toModelOutput?.(options)) ?? { type: 'json', value: output };
  if (type !== 'content') return value ?? reason ?? null;
  return takeBlocks(value as unknown[], call);
}

/** The AI SDK runs a tool that has no schema. One with `args` is OpenCode's. */
const takesNoInput = (tool: AiTool): boolean => typeof tool.description === 'string' && !('args' in tool);

export const aiSdk: Style<AiTool> = {
  name: 'ai-sdk',
  recognises: (tool) =>
    typeof tool.execute === 'function'
      ? 'inputSchema' in tool || 'parameters' in tool || takesNoInput(tool)
      : 'inputSchema' in tool && typeof tool.description === 'string',
  define: (tool, exports) => ({
    name: exportedName(exports),
    title: tool.title,
    description: typeof tool.description === 'function' ? tool.description({ context: {} }) : tool.description,
    input: schemaOf(tool.inputSchema ?? tool.parameters),
    output: tool.outputSchema === undefined ? undefined : schemaOf(tool.outputSchema),
    ...approvalOf(tool.needsApproval || wantsApproval(tool), optionsOf),
    execute: tool.execute && ((input, call) => tool.execute?.(input, optionsOf(call))),
    forModel: tool.toModelOutput && ((output, input, call) => modelOutput(tool, output, input, call)),
  }),
};

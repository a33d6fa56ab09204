import { type Call, CallError } from '../runtime/call';
import { toJSON } from '../runtime/json';
import { type AiTool, aiSdk, optionsOf } from './ai-sdk';
import { wantsApproval } from './approval';
import { type Approval, approvalOf, contextOf, type Style } from './style';

interface Tool extends Omit<AiTool, 'toModelOutput'> {
  id: string;
  requireApproval?: Approval<object>;
  /** Where Mastra's MCP client puts its rule. */
  needsApprovalFn?: Approval<object>;
  beforeApproval?(input: unknown, options: object): Promise<{ proceed?: boolean; output?: unknown } | undefined>;
  outputValidation?: string;
  mcp?: { annotations?: object };
  toModelOutput?(output: unknown): ReturnType<NonNullable<AiTool['toModelOutput']>>;
}

/** Before version 1, `execute` took one object with the input as its `context`. Tools have had `mcp` since. */
const isOld = (tool: Tool): boolean => !('mcp' in tool || Symbol.for('mastra.core.tool.Tool') in tool);

function suspend(): never {
  throw new CallError('tool_error', 'a tool cannot suspend here. To ask a person first, set requireApproval');
}

function start(tool: Tool, input: unknown, call: Call): unknown {
  const all = contextOf(call);
  const values = Object.assign(new Map(Object.entries(all)), { all, toJSON: () => all });
  const write = async (chunk: unknown): Promise<void> =>
    call.progress(typeof chunk === 'string' ? chunk : toJSON(chunk));
  const shared = { writer: { write, custom: write }, tracingContext: {}, suspend };
  const options = Object.assign(optionsOf(call, all), shared);
  return isOld(tool)
    ? tool.execute?.({ ...shared, context: input, runtimeContext: values, container: values }, options)
    : tool.execute?.(input, Object.assign(options, { requestContext: values }));
}

async function execute(tool: Tool, input: unknown, call: Call): Promise<unknown> {
  const options = { requestContext: contextOf(call), toolCallId: call.callId, toolName: tool.id };
  const verdict = call.head.approved ? await tool.beforeApproval?.(input, options) : undefined;
  if (verdict?.proceed === false)
    throw new CallError('tool_error', `${tool.id} refused the call: ${toJSON(verdict.output)}`);
  // Mastra parses the input as `execute` starts. It is parsed already, and a transform must not run twice.
  const { inputSchema } = tool;
  let started: unknown;
  try {
    Reflect.set(tool, 'inputSchema', undefined);
    started = start(tool, input, call);
  } finally {
    Reflect.set(tool, 'inputSchema', inputSchema);
  }
  const result = (await started) as { error?: unknown; message: string; validationErrors?: unknown } | undefined;
  if (result?.error === true && 'validationErrors' in result) throw new CallError('tool_error', result.message);
  return result;
}

export const mastra: Style<Tool> = {
  name: 'mastra',
  recognises: (tool) => typeof tool.id === 'string' && 'mastra' in tool && 'inputSchema' in tool,
  define(tool, exports) {
    const { toModelOutput, outputValidation } = tool;
    const definition = aiSdk.define(
      {
        ...tool,
        outputSchema: outputValidation === 'warn' ? undefined : tool.outputSchema,
        toModelOutput: toModelOutput && ((options) => toModelOutput((options as { output: unknown }).output)),
      },
      exports,
    );
    const { output } = definition;
    const rule = tool.needsApprovalFn || tool.requireApproval || tool.needsApproval || wantsApproval(tool);
    return {
      ...definition,
      name: tool.id,
      annotations: tool.mcp?.annotations,
      // Since version 1, Mastra has parsed the result too.
      output: output && !isOld(tool) ? { ...output, check: (value) => ({ value }) } : output,
      alwaysAsks: false,
      ...approvalOf(rule, (call) => ({ requestContext: contextOf(call) })),
      execute: tool.execute && ((input, call) => execute(tool, input, call)),
    };
  },
};

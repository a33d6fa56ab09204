import { type Call, CallError } from '../runtime/call';
import { takeBlocks } from '../runtime/content';
import { schemaOf } from '../runtime/schema';
import { contextOf, type Style } from './style';

interface Guardrail {
  name: string;
  run(data: object): Promise<{ behavior?: { type: string; message?: string } }>;
}

interface Tool {
  type?: string;
  name: string;
  description?: string;
  /** JSON Schema. The zod schema that it was made from is applied inside `invoke`. */
  parameters: unknown;
  outputSchema?: unknown;
  inputGuardrails?: Guardrail[];
  outputGuardrails?: Guardrail[];
  invoke(run: object, input: string, details: object): Promise<unknown>;
  needsApproval?(run: object, input: unknown, callId: string): Promise<boolean>;
  isEnabled?(run: object, agent: object): Promise<boolean>;
}

/** How the SDK's result starts when `execute` throws and the tool has no `errorFunction`. */
const failure = 'An error occurred while running the tool. Please try again.';

const runContextOf = (call: Call): object => ({ context: contextOf(call) });

/** The SDK's runner applies guardrails, and `invoke` does not. */
async function pass(guardrails: Guardrail[] | undefined, data: object): Promise<void> {
  for (const guardrail of guardrails ?? []) {
    const { behavior } = await guardrail.run(data);
    if (behavior === undefined || behavior.type === 'allow') continue;
    throw new CallError('tool_error', behavior.message ?? `the guardrail ${guardrail.name} stopped the call`);
  }
}

/** One of the SDK's text, image and file outputs as a content block. */
function blockOf(part: unknown): object | undefined {
  const { type, ...fields } = Object(part);
  if (type === 'text')
    return typeof fields.text === 'string' && Object.keys(fields).length === 1 ? Object(part) : undefined;
  const source = (type === 'image' || type === 'file') && fields[type];
  if (typeof source === 'string') return /^(data|https?):/.test(source) ? { type, url: source } : undefined;
  return source?.data || source?.url ? { type, ...source } : undefined;
}

async function execute(tool: Tool, input: unknown, call: Call): Promise<unknown> {
  const context = runContextOf(call);
  const agent = { name: call.head.caller.agent };
  if ((await tool.isEnabled?.(context, agent)) === false) {
    throw new CallError('tool_error', `${tool.name} is turned off by its isEnabled`);
  }
  const toolCall = { type: 'function_call', callId: call.callId, name: tool.name, arguments: JSON.stringify(input) };
  await pass(tool.inputGuardrails, { context, agent, toolCall });
  const output = await tool.invoke(context, toolCall.arguments, { toolCall, signal: call.signal });
  await pass(tool.outputGuardrails, { context, agent, toolCall, output });
  if (typeof output === 'string' && output.startsWith(failure)) throw new CallError('tool_error', output);
  const blocks = [output].flat().map(blockOf);
  return tool.outputSchema || blocks.length === 0 || blocks.includes(undefined) ? output : takeBlocks(blocks, call);
}

export const openAiAgents: Style<Tool> = {
  name: 'openai-agents',
  recognises: (tool) => tool.type === 'function' && typeof tool.invoke === 'function' && 'parameters' in tool,
  define: (tool) => ({
    name: tool.name,
    description: tool.description,
    input: schemaOf(tool.parameters),
    output: tool.outputSchema === undefined ? undefined : schemaOf(tool.outputSchema),
    needsApproval:
      tool.needsApproval && ((input, call) => tool.needsApproval?.(runContextOf(call), input, call.callId)),
    execute: (input, call) => execute(tool, input, call),
  }),
};

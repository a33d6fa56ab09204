// @module @openassistant/utils
import { currentCall } from '../runtime';

interface Options {
  toolCallId?: string;
  context?: object;
}

interface OpenAssistantTool {
  name?: string;
  description: string;
  parameters: unknown;
  context?: object;
  execute(args: unknown, options: Options): Promise<{ llmResult: unknown; additionalData?: unknown }>;
}

function runnerOf(tool: OpenAssistantTool): (args: unknown, options?: Options) => Promise<unknown> {
  return async (args, options) => {
    const context = { ...tool.context, ...options?.context };
    const { llmResult, additionalData } = await tool.execute(args, { ...options, context });
    const call = currentCall();
    if (call !== undefined) call.data = additionalData;
    return llmResult;
  };
}

/** Returns what the AI SDK's `tool()` takes. */
export function convertToVercelAiTool(tool: OpenAssistantTool): object {
  return { description: tool.description, inputSchema: tool.parameters, execute: runnerOf(tool) };
}

/** Marks a tool for type checkers, and returns it as it is. */
export const extendedTool = <T>(tool: T): T => tool;

export const generateId = (): string => crypto.randomUUID();

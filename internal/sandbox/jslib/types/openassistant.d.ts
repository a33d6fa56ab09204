import type { Parsed } from 'toolrack';

export interface ExecuteOptions<Context = unknown> {
  toolCallId?: string;
  abortSignal?: AbortSignal;
  /** The tool's own context, with the configured one laid over it. */
  context?: Context;
}

export interface ExecuteResult<LlmResult = unknown, AdditionalData = unknown> {
  /** What the model is handed. A failure may be told in words. */
  llmResult: LlmResult | string;
  /** For the application, and never shown to the model. */
  additionalData?: AdditionalData;
}

export interface OpenAssistantTool<Schema = unknown, LlmResult = unknown, AdditionalData = unknown, Context = unknown> {
  name?: string;
  description: string;
  parameters: Schema;
  context?: Context;
  execute(args: Parsed<Schema>, options?: ExecuteOptions<Context>): Promise<ExecuteResult<LlmResult, AdditionalData>>;
}

/** Returns what the AI SDK's `tool()` takes. */
export function convertToVercelAiTool<Schema, LlmResult, AdditionalData, Context>(
  tool: OpenAssistantTool<Schema, LlmResult, AdditionalData, Context>,
): { description: string; inputSchema: Schema; execute(args: Parsed<Schema>): Promise<LlmResult | string> };

/** A function with the fields that LangChain's `tool()` takes. */
export interface LangchainParts<Schema, LlmResult> {
  (args: Parsed<Schema>, config?: object): Promise<LlmResult | string>;
  func(args: Parsed<Schema>, config?: object): Promise<LlmResult | string>;
  name: string;
  description: string;
  schema: Schema;
}

/** Returns both arguments of LangChain's `tool()` in one: `tool(parts.func, parts)`. `tool(parts)` runs too. */
export function convertToLangchainTool<Schema, LlmResult, AdditionalData, Context>(
  tool: OpenAssistantTool<Schema, LlmResult, AdditionalData, Context>,
): LangchainParts<Schema, LlmResult>;

/** Marks a tool for type checkers, and returns it as it is. */
export function extendedTool<Schema, LlmResult = unknown, AdditionalData = unknown, Context = unknown>(
  tool: OpenAssistantTool<Schema, LlmResult, AdditionalData, Context>,
): OpenAssistantTool<Schema, LlmResult, AdditionalData, Context>;

export function generateId(): string;

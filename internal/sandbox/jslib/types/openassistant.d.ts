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

export type OnToolCompleted = (toolCallId: string, additionalData?: unknown) => void;

/** Returns a tool for version 4 of the AI SDK. It has `execute` only with `isExecutable`. */
export function getTool<Schema, LlmResult, AdditionalData, Context>(given: {
  tool: OpenAssistantTool<Schema, LlmResult, AdditionalData, Context>;
  options?: { toolContext?: unknown; onToolCompleted?: OnToolCompleted; isExecutable?: boolean };
}): {
  description: string;
  parameters: Schema;
  execute?(args: Parsed<Schema>, options?: ExecuteOptions): Promise<LlmResult | string>;
};

export function convertFromVercelAiTool(tool: object): OpenAssistantTool;

export function cacheData(key: string, data: unknown): void;
export function getCachedData(key: string): unknown;
export function removeCachedData(key: string): void;

export function getValuesFromGeoJSON(geojson: object, property: string): unknown[];
/** The corners are south-west and north-east, latitude first. */
export function getBoundsFromGeoJSON(geojson: object): { bounds: [[number, number], [number, number]]; zoom: number };

export function numericFormatter(value: number): string;
export function formatNumberOrString(value: unknown, locale: string, options?: Intl.NumberFormatOptions): unknown;

export class ToolCache {
  static getInstance(): ToolCache;
  readonly toolCache: Record<string, unknown>;
  addDataset(toolCallId: string, additionalData: unknown): void;
  hasDataset(name: string): boolean;
  getDataset(name: string): { type: string; content: unknown } | undefined;
  removeDataset(name: string): void;
  clearCache(): void;
}

export interface ToolOutput {
  toolCallId: string;
  data: unknown;
  sessionId?: string;
}

export class ToolOutputManager {
  startSession(): Promise<string>;
  endSession(): Promise<void>;
  addToolOutput(toolCallId: string, data: unknown): Promise<void>;
  createOnToolCompletedCallback(): (toolCallId: string, data?: unknown) => Promise<void>;
  getAllToolOutputs(): Promise<ToolOutput[]>;
  getLastToolOutput(): Promise<ToolOutput | null>;
  hasToolOutputs(): Promise<boolean>;
  getToolOutputsFromCurrentSession(): Promise<ToolOutput[]>;
  getLastToolOutputFromCurrentSession(): Promise<ToolOutput | null>;
  hasToolOutputsInCurrentSession(): Promise<boolean>;
  findDataByDatasetName(name: string): Promise<unknown>;
  clearAll(): Promise<void>;
}

export interface ConversationCacheConfig {
  maxConversations?: number;
  ttlMs?: number;
  cleanupProbability?: number;
  enableLogging?: boolean;
}

export class ConversationCache {
  constructor(config?: ConversationCacheConfig);
  getToolOutputManager(conversationId: string): Promise<ToolOutputManager>;
  getStatus(): Promise<{
    totalConversations: number;
    conversations: { id: string; ageMinutes: number; hasCache: boolean; toolOutputCount: number }[];
    config: { maxConversations: number; ttlHours: number; cleanupProbability: number };
  }>;
  getConfig(): Required<ConversationCacheConfig>;
  clearAll(): void;
}

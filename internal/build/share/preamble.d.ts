export interface Options {
  toolCallId?: string;
  abortSignal?: AbortSignal;
  /** Laid over the tool's own context. */
  context?: object;
  /** Who calls, for a tool that asks. */
  caller?: { tenant?: string; user?: string; agent?: string; namespaces?: string[] };
}

export interface Result<Output> {
  /** What a model is handed. */
  llmResult: Output;
  /** For the application, and never for a model. */
  additionalData?: unknown;
  attachments?: { name?: string; mediaType?: string; bytes: Uint8Array }[];
}

export type JSONSchema = {
  type: 'object';
  properties: Record<string, object>;
};

/** A Standard Schema that can also give its JSON Schema. */
export interface StandardSchema<Input> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { input: Input; output: Input };
    validate(value: unknown): Promise<{ value: Input; issues?: undefined } | { issues: { message: string }[] }>;
    readonly jsonSchema: Record<'input' | 'output', () => Record<string, unknown>>;
  };
}

export interface Tool<Input, Output = unknown> {
  name: string;
  description: string;
  parameters: JSONSchema & StandardSchema<Input>;
  context: object;
  /** Present if some calls should wait for a person. `execute` does not ask. */
  needsApproval?(args: Input, options?: Options): Promise<boolean>;
  execute(args: Input, options?: Options): Promise<Result<Output>>;
}

/** Returns what the AI SDK's `tool()` takes. */
export function convertToVercelAiTool<Input, Output>(
  tool: Tool<Input, Output>,
): { description: string; inputSchema: StandardSchema<Input>; execute(args: Input): Promise<Output> };

/** Returns both arguments of LangChain's `tool()` in one: `tool(parts.func, parts)`. */
export function convertToLangchainTool<Input, Output>(
  tool: Tool<Input, Output>,
): { name: string; description: string; schema: JSONSchema; func(args: unknown, config?: object): Promise<Output> };

export interface CallOptions {
  /** Who calls. What is left out is as on the command line: the user `local` of the tenant `default`, a manager. */
  caller?: {
    tenant?: string;
    user?: string;
    agent?: string;
    namespaces?: string[];
    role?: 'caller' | 'developer' | 'manager';
  };
  /** Laid over the context that toolrack.toml gives the tool. */
  context?: Record<string, unknown>;
  /** A person has agreed to the call. */
  approved?: boolean;
}

export interface CallDetails<Result> {
  result: Result;
  /** For the application, and never for a model. */
  data?: unknown;
  /** What a model is handed, where that is not the result. */
  forModel?: unknown;
  /** `data` is base64. */
  attachments: { name?: string; mediaType: string; data: string }[];
  /** The denials that the tool caught. */
  notices: string[];
  progress: { message?: string; done: number; total?: number }[];
}

/** What a call that fails rejects with. */
export interface CallFailure extends Error {
  code:
    | 'not_found'
    | 'invalid_input'
    | 'denied'
    | 'approval_required'
    | 'connection_required'
    | 'tool_error'
    | 'timeout'
    | 'memory_limit'
    | 'rate_limited'
    | 'unavailable';
}

/** Calls a tool as a client would, with its validation, grants, limits and approval. Rejects with a `CallFailure`. */
export function callTool<Result = unknown>(name: string, input?: object, options?: CallOptions): Promise<Result>;

/** The same, with all that comes beside the result. */
export function callToolWithDetails<Result = unknown>(
  name: string,
  input?: object,
  options?: CallOptions,
): Promise<CallDetails<Result>>;

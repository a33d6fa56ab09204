/** The configured context, and the caller's namespaces. */
export interface RequestContext {
  _namespaces: string[];
  [key: string]: unknown;
}

/** The base of Twinit's tools. An instance is made for each call. */
export abstract class AbstractTool {
  constructor(options?: { requestContext?: RequestContext }, ...rest: unknown[]);
  name: string;
  description: string;
  /** The schema of the arguments. */
  schema: unknown;
  requestContext: RequestContext;
  abstract _call(args: never): unknown;
}

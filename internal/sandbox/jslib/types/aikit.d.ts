interface Values {
  string: string;
  number: number;
  boolean: boolean;
  array: unknown[];
  object: Record<string, unknown>;
}

export type ToolArgType = keyof Values;

export interface ToolArg {
  type: ToolArgType;
  description: string;
  /** An argument is required unless this is false, or it has a default. */
  required?: boolean;
  default?: unknown;
}

export type ToolArgs<Args extends Record<string, ToolArg>> = {
  -readonly [Name in keyof Args]:
    | Values[Args[Name]['type']]
    | (Args[Name] extends { default: unknown } ? never : Args[Name] extends { required: false } ? undefined : never);
};

export interface Tool<Args extends Record<string, ToolArg> = Record<string, ToolArg>> {
  name: string;
  description: string;
  args?: Args;
  execute(args: ToolArgs<Args>): unknown;
}

export function defineTool<const Args extends Record<string, ToolArg>>(tool: Tool<Args>): Tool<Args>;

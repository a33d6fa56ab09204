/** The type that a schema gives once it has validated a value. */
export type Parsed<Schema> = Schema extends { '~standard': { types?: { output: infer Value } | undefined } }
  ? Value
  : Schema extends { _output: infer Value }
    ? Value
    : Described<Schema>;

/** The type that a schema accepts, before its defaults and transforms. */
export type Accepted<Schema> = Schema extends { '~standard': { types?: { input: infer Value } | undefined } }
  ? Value
  : Schema extends { _input: infer Value }
    ? Value
    : Described<Schema>;

interface Primitives {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

/** What the common keywords of a plain JSON Schema say. The rest is `unknown`. */
type Described<Schema> = Schema extends { const: infer Value }
  ? Value
  : Schema extends { enum: readonly (infer Value)[] }
    ? Value
    : Schema extends { anyOf: readonly (infer Choice)[] } | { oneOf: readonly (infer Choice)[] }
      ? Described<Choice>
      : Schema extends { properties: infer Properties }
        ? Fields<Properties, Schema extends { required: readonly (infer Key)[] } ? Key : never>
        : Schema extends { type: infer Name }
          ? Named<Name extends readonly (infer One)[] ? One : Name, Schema>
          : unknown;

type Named<Name, Schema> = Name extends keyof Primitives
  ? Primitives[Name]
  : Name extends 'array'
    ? Described<Schema extends { items: infer Item } ? Item : unknown>[]
    : Name extends 'object'
      ? Record<string, unknown>
      : unknown;

type Fields<Properties, Needed> = { -readonly [Key in keyof Properties]?: Described<Properties[Key]> } & {
  -readonly [Key in keyof Properties as Key extends Needed
    ? Key
    : Properties[Key] extends { default: unknown }
      ? Key
      : never]: Described<Properties[Key]>;
};

/** What a tool is told about the call that it serves. */
export interface ToolContext {
  tenant: string;
  user: string;
  agent: string;
  namespaces: string[];
  callId: string;
  /** Aborts when the caller leaves or the call's time is up. */
  signal: AbortSignal;
  /** `[context]` of toolrack.toml, with the tool's own laid over it. */
  context: Record<string, unknown>;
  /** Tells the caller how far the call has come. */
  progress(update?: string | { message?: string; done?: number; total?: number }): void;
  progress(done: number, total?: number): void;
}

export interface Tool<Input = { type: 'object' }, Output = unknown> {
  /** Without one, the tool takes the name of its export, or for a default export that of its file. */
  name?: string;
  /** What a model reads to decide when to call the tool. */
  description: string;
  /** A zod schema, another Standard JSON Schema, or plain JSON Schema. */
  input?: Input;
  /** A schema that the result must meet. */
  output?: Output;
  /** Whether a person must agree before the tool runs. */
  needsApproval?: boolean | ((input: Parsed<Input>, ctx: ToolContext) => boolean | PromiseLike<boolean>);
  execute(
    input: Parsed<Input>,
    ctx: ToolContext,
  ): Accepted<Output> | PromiseLike<Accepted<Output>> | AsyncIterable<Accepted<Output>>;
}

/** Makes a tool. Export it from a file under `tools/`. */
export function defineTool<const Input extends object = { type: 'object' }, const Output = unknown>(
  tool: Tool<Input, Output>,
): Tool<Input, Output>;

/**
 * Makes an image to return, by itself or anywhere inside a result. A string is base64 or a data URL.
 * Without a media type, it is told from the first bytes.
 */
export function image(data: ArrayBuffer | ArrayBufferView | string, mediaType?: string): Blob;

/** Makes a file to return, by itself or anywhere inside a result. A string is the file's text. */
export function file(data: ArrayBuffer | ArrayBufferView | Blob | string, name: string, mediaType?: string): File;

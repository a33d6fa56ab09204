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

/** Hints that help an MCP client decide when to ask its person. They enforce nothing. */
export interface Annotations {
  /** The tool changes nothing. */
  readOnlyHint?: boolean;
  /** Set it to false for a tool that only adds. */
  destructiveHint?: boolean;
  /** To repeat a call has no further effect. */
  idempotentHint?: boolean;
  /** Set it to false for a tool that reaches only a closed set of things, such as one database. */
  openWorldHint?: boolean;
  /** Stands in for the tool's `title`. */
  title?: string;
}

export interface Tool<Input = { type: 'object' }, Output = unknown> {
  /** Without one, the tool takes the name of its export, or for a default export that of its file. */
  name?: string;
  /** What a model reads to decide when to call the tool. */
  description: string;
  /** The name that a client shows to people. */
  title?: string;
  /** Without these, a client takes the tool to be destructive. */
  annotations?: Annotations;
  /** A zod schema, another Standard JSON Schema, or plain JSON Schema. */
  input?: Input;
  /** A schema that the result must meet. */
  output?: Output;
  /** Whether a call can be repeated with no further effect. A durable call is then run again after a crash. */
  idempotent?: boolean;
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

/** A piece of SQL with its bound values, to put into a query. */
export interface SqlFragment {
  readonly statement: unknown;
}

/** What can stand in a query. A plain object is sent as JSON, and an array as a PostgreSQL array. */
export type SqlValue = string | number | bigint | boolean | null | object;

/** A statement's rows. `count` is how many it gave or changed; `insertId` is MySQL's new auto-increment value. */
export type SqlRows<Row> = Row[] & { readonly count: number; readonly insertId?: number | bigint };

/** A statement. It runs when it is awaited, and is a fragment when it is put into another. */
export interface SqlQuery<Row> extends SqlFragment, Pick<Promise<SqlRows<Row>>, 'then' | 'catch' | 'finally'> {}

export interface SqlTemplate {
  <Row = Record<string, unknown>>(text: TemplateStringsArray, ...values: SqlValue[]): SqlQuery<Row>;
  /** Values in brackets, for `in` and `values`. After `in` or `not in` it may be empty. */
  list(values: Iterable<SqlValue> & object): SqlFragment;
  /** A quoted name of a table or column. Several are joined by dots. */
  id(...names: [string, ...string[]]): SqlFragment;
  /** Any value, as JSON. */
  json(value: unknown): SqlFragment;
  /** Fragments or values with a separator between them, by default a comma. */
  join(parts: Iterable<SqlValue>, separator?: SqlFragment): SqlFragment;
}

export interface Database extends SqlTemplate {
  /** Commits when `work` returns. Rolls back when it throws, when a statement fails, or when the call ends first. */
  transaction<Result>(work: (tx: SqlTemplate) => Result | PromiseLike<Result>): Promise<Result>;
}

/** The database of a `[sql.NAME]` table in toolrack.toml. Nothing is opened before the first query. */
export function sql(name: string): Database;

/** One of the caller's documents. */
export interface KnowledgeDocument {
  file: string;
  title: string;
  bytes: number;
  uploaded?: boolean;
  namespaces?: string[];
  /** The front matter of an EventCatalog page. */
  resource?: {
    kind: string;
    id: string;
    version?: string;
    summary?: string;
    owners?: string[];
    members?: string[];
    /** Set for a page in a `versioned/` folder. */
    superseded?: boolean;
  } & Partial<Record<'sends' | 'receives' | 'services' | 'domains', { id: string; version?: string }[]>>;
}

/** The documents of the call's tenant and namespaces. They need no grant, and can be used only during a call. */
export const knowledge: {
  /** Finds the passages that best answer a question. `limit` is 8 unless given, and at most 50. */
  search(
    query: string,
    options?: { limit?: number },
  ): Promise<{
    hits: { file: string; title: string; heading: string; line: number; text: string }[];
    mode: 'text' | 'hybrid';
    /** Why the embedding model did not do all of its part. */
    notice?: string;
  }>;
  /** Rejects with the code `not_found` when there is no such document. */
  read(file: string): Promise<KnowledgeDocument & { text: string }>;
  list(): Promise<KnowledgeDocument[]>;
};

/** A filter as in MongoDB: fields or dotted paths, each with a value, a RegExp or operators, and `$and`, `$or`, `$nor`. */
export type ItemFilter = Record<string, unknown>;

export type ItemUpdate = Partial<Record<'$set' | '$unset' | '$inc' | '$push' | '$addToSet', Record<string, unknown>>>;

export interface ItemQuery {
  /** The fields to keep, or those to leave out. */
  project?: Record<string, 0 | 1 | boolean>;
  sort?: Record<string, 1 | -1>;
  offset?: number;
  /** At most 10,000. */
  limit?: number;
}

export type StoredItem<Item> = Item & { _id: string | number };

export interface ItemOutcome {
  matched: number;
  modified: number;
  /** The `_id` of the item that an upsert added. */
  ids: (string | number)[];
}

export interface ItemCollection<Item> {
  /** Without a limit, more than 10,000 matches are an error. */
  find(filter?: ItemFilter, options?: ItemQuery): Promise<StoredItem<Item>[]>;
  findOne(filter?: ItemFilter, options?: Pick<ItemQuery, 'project' | 'sort'>): Promise<StoredItem<Item> | null>;
  /** Some of the matches, by default 100, and how many there are in all. */
  page(filter?: ItemFilter, options?: ItemQuery): Promise<{ items: StoredItem<Item>[]; total: number }>;
  count(filter?: ItemFilter): Promise<number>;
  /** Gives the item's `_id`. */
  insertOne(item: Item & { _id?: string | number }): Promise<string | number>;
  insertMany(items: Iterable<Item & { _id?: string | number }>): Promise<(string | number)[]>;
  updateOne(filter: ItemFilter, update: ItemUpdate, options?: { upsert?: boolean }): Promise<ItemOutcome>;
  updateMany(filter: ItemFilter, update: ItemUpdate, options?: { upsert?: boolean }): Promise<ItemOutcome>;
  replaceOne(filter: ItemFilter, item: Item, options?: { upsert?: boolean }): Promise<ItemOutcome>;
  deleteOne(filter: ItemFilter): Promise<{ deleted: number }>;
  deleteMany(filter: ItemFilter): Promise<{ deleted: number }>;
}

/** The collections of the call's tenant and namespaces. Writing needs the `items` grant, and each write is all or nothing. */
export const items: {
  /** `namespace` chooses among collections of one name. */
  collection<Item extends object = Record<string, unknown>>(
    name: string,
    options?: { namespace?: string },
  ): ItemCollection<Item>;
  list(): Promise<{ name: string; namespaces: string[]; items: number }[]>;
};

// The templates that `sql` of 'toolrack' makes. The host turns them into each database's dialect, and binds the values.
import { type Call, currentCall, native, request } from '../runtime';
import { storedJSON } from './stored-json';

interface Value {
  kind: 'null' | 'boolean' | 'number' | 'text' | 'time' | 'bytes' | 'array' | 'list' | 'name';
  text?: string;
  bytes?: string;
  items?: Value[];
}

/** The values stand between the pieces of text. */
interface Statement {
  text: string[];
  values: Value[];
}

type Key = string | number;

interface Result {
  rows: unknown[];
  count: number;
  insertId?: string;
  /** The values that JSON has no form for, and their places in rows. */
  exact?: [kind: 'bigint' | 'number' | 'bytes', text: string, ...path: Key[]][];
}

type Run = (statement: Statement) => Promise<unknown[]>;

/** Only this module makes one, so no input can pass for SQL. */
class Fragment {
  readonly statement: Statement;

  constructor(pieces: readonly string[], parts: readonly unknown[]) {
    const text = [pieces[0]];
    const values: Value[] = [];
    for (let i = 0; i < parts.length; i++) {
      const part = parts[i];
      const inner = part instanceof Fragment ? part.statement : { text: ['', ''], values: [toValue(part)] };
      text[text.length - 1] += inner.text[0];
      for (let j = 0; j < inner.values.length; j++) {
        values.push(inner.values[j]);
        text.push(inner.text[j + 1]);
      }
      text[text.length - 1] += pieces[i + 1];
    }
    this.statement = { text, values };
  }
}

/** It runs when it is awaited, once in each call, so that it can also be part of another. */
class Query extends Fragment {
  private started: [call: Call | undefined, rows: Promise<unknown[]>] | undefined;

  constructor(
    pieces: readonly string[],
    parts: readonly unknown[],
    private readonly run: Run,
  ) {
    super(pieces, parts);
  }

  private start(): Promise<unknown[]> {
    const call = currentCall();
    if (this.started === undefined || this.started[0] !== call) this.started = [call, this.run(this.statement)];
    return this.started[1];
  }

  // biome-ignore lint/suspicious/noThenProperty: a query is awaited
  then(fulfilled?: (rows: unknown[]) => unknown, rejected?: (error: unknown) => unknown): Promise<unknown> {
    return this.start().then(fulfilled, rejected);
  }

  catch(rejected?: (error: unknown) => unknown): Promise<unknown> {
    return this.start().catch(rejected);
  }

  finally(settled?: () => void): Promise<unknown> {
    return this.start().finally(settled);
  }

  toJSON(): never {
    throw new TypeError('a query must be awaited before its rows can be used');
  }
}

function toValue(value: unknown): Value {
  switch (typeof value) {
    case 'string':
      return { kind: 'text', text: value };
    case 'number':
    case 'bigint':
      return { kind: 'number', text: `${value}` };
    case 'boolean':
      return { kind: 'boolean', text: `${value}` };
    case 'object':
      return value === null ? { kind: 'null' } : objectToValue(value);
    default:
      throw new TypeError(
        `a query cannot take ${value === undefined ? 'undefined. For NULL, pass null' : `a ${typeof value}`}`,
      );
  }
}

function objectToValue(value: object): Value {
  if (value instanceof Fragment) {
    const { text, values } = value.statement;
    if (values.length === 1 && text.join('') === '') return values[0];
    throw new TypeError('a list or an array holds values, not SQL. To put fragments together, use join');
  }
  if (Array.isArray(value)) return { kind: 'array', items: Array.from(value, toValue) };
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw new TypeError('a query cannot take an invalid Date');
    return { kind: 'time', text: value.toISOString() };
  }
  if (value instanceof ArrayBuffer) return objectToValue(new Uint8Array(value));
  if (ArrayBuffer.isView(value)) {
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    const decode = native<(bytes: Uint8Array, encoding: string, start: number, end: number) => string>('buffer.decode');
    return { kind: 'bytes', bytes: decode(bytes, 'base64', 0, bytes.length) };
  }
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return { kind: 'text', text: stringify(value) };
  throw new TypeError(`a query cannot take a ${value.constructor?.name}. Pass text, or json(value)`);
}

const stringify = (value: unknown): string => storedJSON(value, "the query's JSON");

function toRows({ rows, count, insertId, exact }: Result): unknown[] {
  for (const [kind, text, ...path] of exact ?? []) {
    const key = path.pop() as Key;
    const holder = path.reduce((value, step) => value[step] as typeof value, rows as unknown as Record<Key, unknown>);
    if (kind === 'bytes')
      holder[key] = native<(text: string, encoding: string) => Uint8Array>('buffer.encode')(text, 'base64');
    else holder[key] = kind === 'bigint' ? BigInt(text) : Number(text);
  }
  if (insertId !== undefined) {
    const value = Number.isSafeInteger(Number(insertId)) ? Number(insertId) : BigInt(insertId);
    Object.defineProperty(rows, 'insertId', { value });
  }
  return Object.defineProperty(rows, 'count', { value: count });
}

function single(value: Value): Fragment {
  const fragment = new Fragment([''], []);
  fragment.statement.text.push('');
  fragment.statement.values.push(value);
  return fragment;
}

function join(parts: Iterable<unknown>, separator = new Fragment([', '], [])): Fragment {
  if (!(separator instanceof Fragment))
    throw new TypeError('join takes its separator as a template, such as db` and `');
  const all = Array.from(parts).flatMap((part, i) => (i === 0 ? [part] : [separator, part]));
  return new Fragment(Array(all.length + 1).fill(''), all);
}

function list(values: Iterable<unknown>): Fragment {
  if (typeof values !== 'object') throw new TypeError('list needs an array');
  return single({ kind: 'list', items: Array.from(values, toValue) });
}

function id(...names: string[]): Fragment {
  if (names.length === 0 || names.some((name) => typeof name !== 'string'))
    throw new TypeError('id needs one name or more');
  const parts = names.map((text) => single({ kind: 'name', text }));
  return join(parts, new Fragment(['.'], []));
}

const json = (value: unknown): Fragment => single({ kind: 'text', text: stringify(value) });

function template(run: Run): object {
  const tag = (pieces: TemplateStringsArray, ...parts: unknown[]): Query => {
    if (!Array.isArray(pieces?.raw) || !Array.isArray(pieces)) {
      throw new TypeError('write a query as a tagged template, without brackets, so that its values are bound');
    }
    if (pieces.includes(undefined as never)) throw new SyntaxError('write a backslash in a query as two');
    return new Query(pieces, parts, run);
  };
  return Object.assign(tag, { list, id, json, join });
}

function send(database: string, statement: Statement, handle?: number): Promise<unknown[]> {
  return request<Result>('sql.query', { database, handle }, JSON.stringify(statement)).then(({ value }) =>
    toRows(value),
  );
}

async function transaction(database: string, work: (tx: object) => unknown): Promise<unknown> {
  const { value: handle } = await request<number>('sql.begin', { database });
  // The host serves requests side by side, so statements wait here for their turn.
  let last: Promise<unknown> = Promise.resolve();
  const tx = template((statement) => {
    const rows = last.then(() => send(database, statement, handle));
    last = rows.catch(() => {});
    return rows;
  });
  try {
    const result = await work(tx);
    await last;
    await request('sql.commit', { database, handle });
    return result;
  } catch (error) {
    // If this fails, the transaction is over already.
    await request('sql.rollback', { database, handle }).catch(() => {});
    throw error;
  }
}

export function connect(database: string): object {
  if (typeof database !== 'string') throw new TypeError("sql takes the name of a database: const db = sql('orders')");
  const tag = template((statement) => send(database, statement));
  return Object.assign(tag, { transaction: (work: (tx: object) => unknown) => transaction(database, work) });
}

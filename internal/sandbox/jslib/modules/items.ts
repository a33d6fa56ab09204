// What stands behind `items` of 'toolrack'. The host knows whose call it is, so no request names a caller.
import { request } from '../runtime';
import { classOf, refuse, storedJSON, Written } from './stored-json';

export interface Query {
  filter?: unknown;
  project?: unknown;
  sort?: unknown;
  offset?: number;
  limit?: number;
  count?: boolean;
}

export interface Page {
  items: Record<string, unknown>[];
  total: number;
}

export interface Outcome {
  ids: (string | number | bigint)[];
  matched: number;
  modified: number;
}

export interface Target {
  collection?: string;
  namespace?: string;
  id?: string;
}

/** A large number is written with an exponent, since bare digits would come back as a BigInt. */
function inItem(_key: string, value: unknown): unknown {
  const large = typeof value === 'number' && Number.isInteger(value) && !Number.isSafeInteger(value);
  return large ? new Written(value.toExponential()) : value;
}

/** A condition that was left out would make a filter match other items. */
function inFilter(key: string, value: unknown): unknown {
  if (value === undefined) refuse('the filter', 'undefined', key);
  if (typeof value === 'object' && classOf(value) === 'Map') refuse('the filter', 'a Map', key);
  const operators = (value instanceof RegExp ? { $regex: value } : value) as { $regex?: unknown } | null;
  if (!(operators?.$regex instanceof RegExp)) return inItem(key, value);
  const { source, flags } = operators.$regex;
  // The host writes a code point as \x{…}.
  const $regex = source.replace(/\\(?:u\{([\da-f]+)\}|u([\da-f]{4})|.)/gi, (text, braced, plain) =>
    (braced ?? plain) ? `\\x{${braced ?? plain}}` : text,
  );
  return { $options: flags.replace(/[^ims]/g, ''), ...operators, $regex };
}

export function filterOf(filter: unknown): Written {
  return new Written(storedJSON(filter, 'the filter', inFilter));
}

/** The digits of an answer's integers past 2^53, each where it stands in the answer. */
interface Exact {
  [key: string]: string | Exact;
}

function restoreIntegers(holder: Record<string, unknown>, exact: Exact): void {
  for (const [key, inner] of Object.entries(exact)) {
    if (typeof inner === 'string') holder[key] = BigInt(inner);
    else restoreIntegers(holder[key] as Record<string, unknown>, inner);
  }
}

async function ask<T>(message: object): Promise<T> {
  const body = storedJSON(message, 'the request', inItem);
  const { exact, ...answer } = (await request<{ exact?: Exact }>('items.call', undefined, body)).value;
  if (exact) restoreIntegers(answer, exact);
  return answer as T;
}

export async function find(target: Target, query: Query): Promise<Page> {
  return ask({ ...target, find: { ...query, filter: filterOf(query.filter ?? {}) } });
}

export async function findCollections(query: Query): Promise<Page> {
  return ask({ collections: { ...query, filter: filterOf(query.filter ?? {}) } });
}

export function write(target: Target, changes: object[]): Promise<Outcome> {
  return ask({ ...target, changes });
}

function only<T extends object>(options: T | undefined, ...names: string[]): Partial<T> {
  const unknown = Object.keys(options ?? {}).find((key) => !names.includes(key));
  if (unknown) throw new TypeError(`there is no option ${unknown}. Here there may be ${names.join(', ')}`);
  return options ?? {};
}

const paging = ['project', 'sort', 'offset', 'limit'];

export function collection(name: string, where?: { namespace?: string }): object {
  if (typeof name !== 'string') throw new TypeError('items.collection needs the name of a collection');
  const target = { collection: name, ...only(where, 'namespace') };
  const change = (filter: unknown, how: object, options?: object) =>
    write(target, [{ filter: filterOf(filter), ...how, ...only(options, 'upsert') }]);
  const remove = async (filter: unknown, one: boolean) => ({
    deleted: (await change(filter, { delete: true, one })).modified,
  });
  return {
    find: async (filter?: unknown, options?: Query) =>
      (await find(target, { ...only(options, ...paging), filter })).items,
    findOne: async (filter?: unknown, options?: Query) =>
      (await find(target, { ...only(options, 'project', 'sort'), filter, limit: 1 })).items[0] ?? null,
    page: async (filter?: unknown, options?: Query) =>
      find(target, { ...only(options, ...paging), filter, limit: options?.limit ?? 100, count: true }),
    count: async (filter?: unknown) => (await find(target, { filter, limit: 0, count: true })).total,
    insertOne: async (item: object) => (await write(target, [{ insert: [item] }])).ids[0],
    insertMany: async (list: Iterable<object>) => (await write(target, [{ insert: [...list] }])).ids,
    updateOne: async (filter: unknown, update: object, options?: object) =>
      change(filter, { update, one: true }, options),
    updateMany: async (filter: unknown, update: object, options?: object) => change(filter, { update }, options),
    replaceOne: async (filter: unknown, replace: object, options?: object) => change(filter, { replace }, options),
    deleteOne: (filter: unknown) => remove(filter, true),
    deleteMany: (filter: unknown) => remove(filter, false),
  };
}

export async function list(): Promise<object[]> {
  const { items } = await findCollections({});
  return items.map(({ _name, _namespaces, _count }) => ({ name: _name, namespaces: _namespaces, items: _count }));
}

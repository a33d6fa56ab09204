// What stands behind `items` of 'toolrack'. The host knows whose call it is, so no request names a caller.
import { request } from '../runtime';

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
  ids: (string | number)[];
  matched: number;
  modified: number;
}

export interface Target {
  collection?: string;
  namespace?: string;
  id?: string;
}

/** Keeps what JSON would drop or turn into null, since that would make a filter match other items. */
function inFilter(key: string, value: unknown): unknown {
  const lost = value === undefined || typeof value === 'function' || typeof value === 'symbol';
  if (lost || (typeof value === 'number' && !Number.isFinite(value))) {
    throw new TypeError(`the filter has ${lost ? typeof value : value} for ${key || 'itself'}. Give a JSON value`);
  }
  if (value instanceof Set) return [...value];
  if (value instanceof Map || value instanceof Promise) {
    throw new TypeError(`the filter has a ${value.constructor.name} for ${key || 'itself'}. Give a JSON value`);
  }
  const operators = (value instanceof RegExp ? { $regex: value } : value) as { $regex?: unknown } | null;
  if (!(operators?.$regex instanceof RegExp)) return value;
  const { source, flags } = operators.$regex;
  // The host writes a code point as \x{…}.
  const $regex = source.replace(/\\(?:u\{([\da-f]+)\}|u([\da-f]{4})|.)/gi, (text, braced, plain) =>
    (braced ?? plain) ? `\\x{${braced ?? plain}}` : text,
  );
  return { $options: flags.replace(/[^ims]/g, ''), ...operators, $regex };
}

export function filterOf(filter: unknown): unknown {
  return JSON.parse(JSON.stringify(filter, inFilter));
}

async function ask<T>(message: object): Promise<T> {
  return (await request<T>('items.call', undefined, JSON.stringify(message))).value;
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

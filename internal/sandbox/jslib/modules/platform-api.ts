// @module @dtplatform/platform-api
// Twinit's item service. Its methods take a request context and ignore it: the host alone says who the caller is.
import { filterOf, find, findCollections, type Page, type Query, write } from './items';

interface Paging {
  _pageSize?: number | string | null;
  _offset?: number | string | null;
}

interface Options extends Paging {
  page?: Paging & { getAllItems?: boolean };
  project?: object;
  sort?: object;
}

type Criteria = { query?: unknown; options?: Options } | null | undefined;
type Item = Record<string, unknown>;

const defaultPageSize = 200;

function whole(name: string, given: number | string): number {
  if (!Number.isInteger(Number(given))) throw new TypeError(`${name}: expected a whole number, not ${given}`);
  return Number(given);
}

function queryOf(criteria: Criteria, given?: Options | null): Query & { offset: number } {
  const { query, options: inner, ...bare } = criteria ?? {};
  const options = { ...inner, ...given };
  const page = { ...options, ...options.page };
  return {
    filter: query ?? bare,
    project: options.project,
    sort: options.sort,
    offset: whole('_offset', page._offset ?? 0),
    limit: page.getAllItems ? undefined : whole('_pageSize', page._pageSize ?? defaultPageSize),
    count: true,
  };
}

async function listOf(query: Query, asked: Promise<Page>) {
  const { items, total } = await asked;
  return { _offset: query.offset, _pageSize: query.limit ?? items.length, _total: total, _list: items };
}

function targetOf(id: unknown): { id: string } {
  if (typeof id !== 'string' || !/^[1-9]\d{0,15}$/.test(id)) {
    throw new TypeError(`${id} is not the _id of a collection. IafItemSvc.getNamedUserItems gives those`);
  }
  return { id };
}

function found(item: Item | undefined, id: unknown): Item {
  if (item === undefined) throw Object.assign(new Error(`there is nothing with the _id ${id}`), { code: 'not_found' });
  return item;
}

const withId = (id: unknown) => filterOf({ _id: { $eq: id } });

export const IafItemSvc = {
  async getNamedUserItems(criteria?: Criteria, _context?: unknown, options?: Options) {
    const query = queryOf(criteria, options);
    return listOf(query, findCollections(query));
  },

  async getNamedUserItem(id: string) {
    return found((await findCollections({ filter: withId(id) })).items[0], id);
  },

  async getRelatedItems(collection: string, criteria?: Criteria, _context?: unknown, options?: Options) {
    const query = queryOf(criteria, options);
    return listOf(query, find(targetOf(collection), query));
  },

  async getRelatedItem(collection: string, id: unknown) {
    return found((await find(targetOf(collection), { filter: withId(id) })).items[0], id);
  },

  async createRelatedItems(collection: string, items: Item[]) {
    const { ids } = await write(targetOf(collection), [{ insert: items }]);
    return { _total: ids.length, _list: items.map((item, i) => ({ ...item, _id: ids[i] })) };
  },

  async updateRelatedItem(collection: string, id: unknown, item: Item) {
    const { matched } = await write(targetOf(collection), [{ filter: withId(id), replace: item }]);
    return found(matched > 0 ? { _id: id, ...item } : undefined, id);
  },

  async deleteRelatedItem(collection: string, id: unknown) {
    await write(targetOf(collection), [{ filter: withId(id), delete: true }]);
  },

  async deleteRelatedItems(collection: string, ids: unknown[]) {
    await write(targetOf(collection), [{ filter: filterOf({ _id: { $in: ids } }), delete: true }]);
  },
};

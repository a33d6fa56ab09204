export interface Paging {
  /** 200 unless given. */
  _pageSize?: number | string | null;
  _offset?: number | string | null;
}

/** Paging may stand here, or under `page`. */
export interface ListOptions extends Paging {
  page?: Paging & { getAllItems?: boolean };
  project?: Record<string, number | boolean>;
  sort?: Record<string, number>;
}

export interface List<Entry> {
  _list: Entry[];
  /** How many match, on all pages. */
  _total: number;
  _offset: number;
  _pageSize: number;
}

/** A filter as in MongoDB, under `query`. */
export interface Criteria {
  query?: object;
  options?: ListOptions;
}

/** A collection. `_name`, `_shortName` and `_userType` are all its name. */
export interface NamedUserItem {
  _id: string;
  _name: string;
  _shortName: string;
  _userType: string;
  _itemClass: 'NamedUserCollection';
  _namespaces: string[];
  _count: number;
}

export interface RelatedItem {
  _id: string | number;
  [field: string]: unknown;
}

/** The caller's collections and their items. `context` is accepted and changes nothing. Writing needs the `items` grant. */
export const IafItemSvc: {
  getNamedUserItems(criteria?: Criteria, context?: unknown, options?: ListOptions): Promise<List<NamedUserItem>>;
  getNamedUserItem(collectionId: string, context?: unknown): Promise<NamedUserItem>;
  getRelatedItems(
    collectionId: string,
    criteria?: Criteria,
    context?: unknown,
    options?: ListOptions,
  ): Promise<List<RelatedItem>>;
  getRelatedItem(collectionId: string, id: string | number, context?: unknown): Promise<RelatedItem>;
  createRelatedItems(
    collectionId: string,
    items: object[],
    context?: unknown,
  ): Promise<{ _list: RelatedItem[]; _total: number }>;
  /** Replaces the item. */
  updateRelatedItem(collectionId: string, id: string | number, item: object, context?: unknown): Promise<RelatedItem>;
  deleteRelatedItem(collectionId: string, id: string | number, context?: unknown): Promise<void>;
  deleteRelatedItems(collectionId: string, ids: (string | number)[], context?: unknown): Promise<void>;
};

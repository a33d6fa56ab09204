// @module toolrack
import { contentsOf, link } from '../runtime';

export function defineTool(tool: { execute?: unknown }): object {
  if (typeof tool?.execute !== 'function') throw new TypeError('defineTool needs an execute function');
  return { ...tool, [Symbol.for('toolrack.style')]: 'toolrack' };
}

export function image(data: unknown, mediaType?: string): Blob {
  const contents = contentsOf(data);
  if (typeof contents !== 'object') {
    throw new TypeError(
      'image needs bytes, base64 or a data URL. For an address, return await (await fetch(url)).blob()',
    );
  }
  return new Blob([contents.bytes as BlobPart], { type: mediaType ?? contents.mediaType });
}

export function file(data: BlobPart, name: string, mediaType?: string): File {
  if (data == null || typeof name !== 'string') throw new TypeError('file needs text or bytes, and then a name');
  return new File([data], name, { type: mediaType ?? (data as Partial<Blob>).type });
}

export const sql = (name: string): object => link<typeof import('./sql')>('modules/sql').connect(name);

const documents = () => link<typeof import('./knowledge')>('modules/knowledge');

export const knowledge = {
  search: (query: string, options?: { limit?: number }) => documents().search(query, options),
  read: (file: string) => documents().ask('read', file),
  list: () => documents().ask('list'),
};

const collections = () => link<typeof import('./items')>('modules/items');

export const items = {
  collection: (name: string, options?: { namespace?: string }) => collections().collection(name, options),
  list: () => collections().list(),
};

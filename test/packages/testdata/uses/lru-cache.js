import { LRUCache } from 'lru-cache';

export default async () => {
  const cache = new LRUCache({ max: 2, ttl: 60_000, fetchMethod: async (key) => key * 2 });
  for (const key of [1, 2, 1, 3]) await cache.fetch(key);
  return [...cache.entries()];
};

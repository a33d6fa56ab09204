import got from 'got';

export default async (server) => {
  const echo = await got.post(`${server}/echo`, { json: { a: 1 }, searchParams: { q: 'x y' } }).json();
  return [echo, await got(`${server}/missing`).catch((e) => [e.name, e.response?.statusCode])];
};

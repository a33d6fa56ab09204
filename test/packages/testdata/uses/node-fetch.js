import fetch from 'node-fetch';

export default async (server) => {
  const response = await fetch(`${server}/echo`, { method: 'POST', body: new URLSearchParams({ a: 'b c' }) });
  return [response.status, await response.json()];
};

const server = process.env.SERVER;
const echo = async (...args) => (await fetch(...args)).json();
const failure = (pending) =>
  pending.then(
    () => 'no failure',
    (error) => [error.name, error.message],
  );
const long = 'añ€😀|'.repeat(100_000);

export async function usualRequest() {
  const response = await fetch(new URL('/echo?q=a b#top', server), { headers: { 'X-A': 1, 'x-a': 2 } });
  const { method, path, headers } = await response.json();
  const { status, statusText, ok, type, redirected, url } = response;
  const sent = ['x-a', 'accept', 'accept-encoding', 'user-agent'].map((name) => headers[name]);
  return [method, path, sent, status, statusText, ok, type, redirected, url.replace(server, '')];
}

export function bodies() {
  const given = ['é', new Uint8Array([97]), new URLSearchParams({ a: 'b c' }), new Blob(['b'], { type: 'a/b' }), null];
  return Promise.all(
    given.map(async (body) => {
      const got = await echo(new Request(`${server}/echo`, { method: 'POST', body }));
      return [got.body, got.headers['content-type'] ?? null, got.headers['content-length']];
    }),
  );
}

export async function streamedUpload() {
  const body = ReadableStream.from(['a', long].map((text) => new TextEncoder().encode(text)));
  return (await echo(`${server}/echo`, { method: 'PUT', body, duplex: 'half' })).body === `a${long}`;
}

export function uploadThatFails() {
  const body = new ReadableStream({ pull: (controller) => controller.error(new Error('source broke')) });
  return failure(echo(`${server}/echo`, { method: 'PUT', body, duplex: 'half' }));
}

export async function longResponse() {
  const response = await fetch(`${server}/echo`, { method: 'POST', body: long });
  const copy = response.clone();
  let text = '';
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) text += piece;
  return [JSON.parse(text).body === long, (await copy.json()).body === long, response.bodyUsed];
}

export async function stopsReading() {
  const controller = new AbortController();
  const send = () => fetch(`${server}/echo`, { method: 'POST', body: long, signal: controller.signal });
  const cancelled = await send();
  await cancelled.body.cancel();
  const reader = (await send()).body.getReader();
  await reader.read();
  controller.abort();
  return [cancelled.bodyUsed, await failure(reader.read())];
}

export async function redirects() {
  const url = `${server}/redirect?to=/echo`;
  const followed = await fetch(url, { method: 'POST', body: 'x' });
  const manual = await fetch(url, { redirect: 'manual' });
  return [
    [followed.redirected, followed.url.replace(server, ''), (await followed.json()).method],
    [manual.status, manual.redirected, manual.headers.get('location')],
    await fetch(url, { redirect: 'error' }).catch((error) => [error.message, error.cause.message]),
  ];
}

export async function aborts() {
  const slow = (signal) => fetch(`${server}/slow?ms=20000`, { signal });
  const controller = new AbortController();
  const pending = slow(controller.signal).catch((reason) => reason);
  controller.abort('my reason');
  return [await pending, await failure(slow(AbortSignal.abort())), await failure(slow(AbortSignal.timeout(20)))];
}

export async function head() {
  const response = await fetch(`${server}/echo`, { method: 'HEAD' });
  return [response.body, await response.text(), response.bodyUsed];
}

export const badArguments = () =>
  Promise.all([
    failure(fetch('not a URL')),
    failure(fetch('gopher://example.test')),
    failure(fetch('http://a:b@example.test/')),
    failure(fetch(`${server}/echo`, { headers: { 'a b': '1' } })),
    failure(fetch(`${server}/echo`, { body: 'x' })),
  ]);

export function dataURLs() {
  const urls = ['data:,a%20b%', 'data:Text/HTML; charset=utf-8;base64,w6k=#x', 'data:;charset=x,y'];
  return Promise.all(urls.map((url) => fetch(url).then(async (r) => [r.headers.get('content-type'), await r.text()])));
}

export async function integrity() {
  const digest = 'sha256-ypeBEsobvcr6wjGzmiPcTaeG7/gUfE5yuYB3ha/uSLs=';
  return [
    await (await fetch('data:,a', { integrity: digest })).text(),
    await failure(fetch('data:,b', { integrity: digest })),
  ];
}

export async function veryLongUpload() {
  const body = new Uint8Array(20 << 20).fill(7);
  const back = await (await fetch(`${server}/reply`, { method: 'PUT', body })).bytes();
  return [back.length, back.at(-1)];
}

export async function responseHeaders() {
  const response = await fetch(
    `${server}/reply?status=204&header=Set-Cookie:a=1&header=Set-Cookie:b=2&header=X-A:%C3%A9`,
  );
  const { headers, body, status } = response;
  return [
    status,
    body,
    headers.getSetCookie(),
    headers.get('x-a'),
    await failure((async () => headers.delete('x-a'))()),
  ];
}

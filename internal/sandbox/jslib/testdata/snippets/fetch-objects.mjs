const attempt = async (action) => {
  try {
    return await action();
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
};
const kind = async (action) => `${await attempt(action)}`.split(':')[0];
const site = 'https://example.test/a';
const chunks = (...texts) => ReadableStream.from(texts.map((text) => new TextEncoder().encode(text)));

export function headers() {
  const all = new Headers([
    ['B', ' 1 '],
    ['a', 2],
    ['b', '3'],
    ['Set-Cookie', 'x=1'],
    ['set-cookie', 'y=2'],
    ['Cookie', 'p'],
    ['cookie', 'q'],
  ]);
  const copy = new Headers(all);
  copy.set('B', 'only');
  copy.delete('A');
  const visited = [];
  copy.forEach((value, name) => {
    visited.push(name + value);
  });
  const tag = Object.prototype.toString.call(all);
  return [[...all], [...all.keys()], all.get('SET-COOKIE'), all.getSetCookie(), all.get('no'), visited, tag];
}

export const badHeaders = () =>
  Promise.all([
    attempt(() => new Headers({ 'a b': '1' })),
    attempt(() => new Headers({ a: '1\n2' })),
    attempt(() => new Headers({ a: 'x€' })),
    attempt(() => new Headers([['a']])),
    attempt(() => new Headers().get('')),
    kind(() => new Headers(null)),
    attempt(() => Response.error().headers.set('a', 'b')),
  ]);

export async function requests() {
  const first = new Request(`${site}/../b c#d`, { method: 'post', body: 'é', credentials: 'include' });
  const copy = first.clone();
  const second = new Request(first, { method: 'patch', redirect: 'manual' });
  const shown = (r) => [
    r.url,
    r.method,
    [...r.headers],
    r.redirect,
    r.credentials,
    r.mode,
    r.bodyUsed,
    r.signal.aborted,
  ];
  return [shown(first), shown(second), await second.text(), await copy.text(), new Request(site).body];
}

export const badRequests = () =>
  Promise.all([
    attempt(() => new Request('/relative')),
    attempt(() => new Request('https://a:b@example.test')),
    attempt(() => new Request(site, { body: 'x' })),
    attempt(() => new Request(site, { method: 'a b' })),
    attempt(() => new Request(site, { method: 'trace' })),
    attempt(() => new Request(site, { redirect: 'no' })),
    attempt(() => new Request(site, { method: 'PUT', body: chunks('x') })),
    kind(() => new Request(site, { signal: {} })),
  ]);

export async function responses() {
  const all = [
    new Response(),
    new Response('x', { status: 404, statusText: 'Lost', headers: { a: '1' } }),
    Response.json({ a: 1 }, { status: 201 }),
    Response.redirect(site, 308),
    Response.error(),
  ];
  return Promise.all(
    all.map(async (r) => [r.status, r.statusText, r.ok, r.type, r.url, [...r.headers], await r.text()]),
  );
}

export const badResponses = () =>
  Promise.all([
    attempt(() => new Response('', { status: 99 })),
    attempt(() => new Response('x', { status: 204 })),
    attempt(() => Response.json(undefined)),
    attempt(() => Response.redirect(site, 200)),
    attempt(() => new Response(ReadableStream.from(['text'])).text()),
    attempt(() => new Response('x').formData()),
    kind(() => new Response('{').json()),
  ]);

export function kindsOfBody() {
  async function* generated() {
    yield 'a';
    yield new Uint8Array([98]);
  }
  const bodies = [
    '\ufeffé\ud800',
    new Uint8Array([0, 97, 255, 98]).subarray(1),
    new Uint16Array([0x6261]).buffer,
    new URLSearchParams({ a: 'b c' }),
    new Blob(['b'], { type: 'A/B' }),
    chunks('a', 'b'),
    generated(),
    { a: 1 },
    5,
  ];
  const responses = bodies.map((body) => new Response(body));
  return Promise.all(responses.map(async (r) => [r.headers.get('content-type'), await r.text()]));
}

export async function bodyIsUsedOnce() {
  const read = new Response('abc');
  await read.text();
  const locked = new Response('abc');
  const reader = locked.body.getReader();
  const before = [locked.bodyUsed, await attempt(() => locked.text())];
  await reader.read();
  return [
    read.body.locked,
    await attempt(() => read.json()),
    await attempt(() => read.clone()),
    before,
    locked.bodyUsed,
  ];
}

export async function copiesAreIndependent() {
  const source = new Uint8Array([1, 2]);
  const response = new Response(source);
  source[0] = 9;
  const copy = response.clone();
  (await response.bytes()).fill(7);
  const streamed = new Response(chunks('a', 'b'));
  return [[...new Uint8Array(await copy.arrayBuffer())], await streamed.clone().text(), await streamed.text()];
}

export async function readsIntoOwnBuffer() {
  const sizes = [];
  for (const stream of [new Response('abcde').body, new Blob(['abcde']).stream()]) {
    const reader = stream.getReader({ mode: 'byob' });
    for (let next = {}; !next.done; sizes.push(next.value.length)) next = await reader.read(new Uint8Array(2));
  }
  return sizes;
}

export async function blobs() {
  const blob = new Blob(['aé', new Uint8Array([98]), new Blob(['c']), 1], { type: 'Text/Plain' });
  const file = new File([blob], 'a.txt', { lastModified: 5 });
  return [
    [blob.size, blob.type, await blob.text(), await blob.slice(-3, -1, 'x/y').text(), blob.slice(4, 2).size],
    [file.name, file.type, file.lastModified, file instanceof Blob, `${file}`, [...(await file.bytes())]],
    (await new Response('x').blob()).type,
    await kind(() => new Blob('text')),
    await kind(() => new File([])),
  ];
}

export async function forms() {
  const form = new FormData();
  form.append('a', 1);
  form.append('say "é"', 'two\nlines');
  form.append('a', 2);
  form.append('file', new Blob([new Uint8Array([0, 255])], { type: 'x/y' }), 'dir/"b".bin');
  form.append('plain', new Blob(['z']));
  form.set('a', 3);
  const shown = (f) => [...f].map(([name, v]) => [name, typeof v === 'string' ? v : [v.name, v.type, v.size]]);
  return [
    shown(form),
    shown(await new Response(form).formData()),
    shown(await new Response(new FormData()).formData()),
    shown(await new Response(new URLSearchParams('a=1&b=%C3%A9')).formData()),
    [form.get('no'), form.getAll('a'), form.has('file')],
    await kind(() => form.append('a', 'text', 'name')),
  ];
}

const thrown = (action) => {
  try {
    return action();
  } catch (error) {
    return [error.name, error.code, error.message, error.input];
  }
};

const parts = 'href origin protocol username password host hostname port pathname search hash'.split(' ');

export const parsing = () =>
  [
    ['HTTPS://u:p@Example.COM:443/a/../b c?q=é "#h `'],
    ['http://bücher.example:8080'],
    ['http://0x7f.1/'],
    ['http://[2001:DB8:0:0::1]:81/%zz'],
    ['file:///C|/a/./b'],
    ['postgres://user:p%40ss@db_1:5432/app?ssl=true'],
    ['mailto:a@example.com?subject=x'],
    ['blob:https://example.com/id'],
    ['data:text/plain,a b'],
    ['  http://a.example/\t\ud800?#  '],
    ['../x?y', 'http://a.example/b/c/d#e'],
    ['', 'http://a.example/b?c#d'],
    ['\\\\b.example', new URL('https://a.example')],
  ].map((args) => parts.map((part) => new URL(...args)[part]));

export const invalid = () =>
  [['/a'], [''], ['http://'], ['http://a b'], ['http://a:99999'], ['http://a', ''], ['a', 'mailto:b'], [undefined]].map(
    (args) => [URL.canParse(...args), URL.parse(...args), thrown(() => new URL(...args))],
  );

export const setters = () =>
  Object.entries({
    href: ['ws://b', 'nothing'],
    protocol: ['http', 'foo', '', 'wss:x'],
    username: ['a@b', ''],
    password: ['é:', ''],
    host: ['b:80', 'b', '', 'b:443', 'a b', 'b:x'],
    hostname: ['B', '[::1]', 'b:1', ''],
    port: ['443', '', 9, '12ab', 'x', '70000'],
    pathname: ['', 'a b/../c?d#', '//x'],
    search: ['', '?', 'a=b c#', '??x'],
    hash: ['', '#', 'a b'],
  }).flatMap(([part, values]) =>
    values.map((value) =>
      thrown(() => [part, value, Object.assign(new URL('https://u:p@a:8/p?q#h'), { [part]: value }).href]),
    ),
  );

export function liveParams() {
  const url = new URL('http://a.example/??a=1&b=%20#h');
  const { searchParams } = url;
  const seen = [[...searchParams]];
  searchParams.append('c', "~*'é &");
  seen.push(url.href);
  url.search = 'z=1';
  searchParams.set('y', 2);
  url.pathname = 'p';
  seen.push(`${url}`);
  url.href = 'http://b.example/?only';
  searchParams.delete('only');
  return [...seen, url, url.searchParams === searchParams];
}

export function params() {
  const query = new URLSearchParams('?b=2&a=1&&b=1&c&=d&e=%zz+%C3%A9%ff=');
  const before = [[...query], query.size, query.getAll('b'), query.get('x'), query.has('b', '3'), query.has('b', 1)];
  query.sort();
  query.delete('b', '2');
  query.set('a', undefined);
  const inits = [{ a: [1, 2], b: null }, new Map([['k', 'v']]), query, undefined, 5];
  const wrong = [thrown(() => new URLSearchParams([['a']])), thrown(() => query.append('a'))];
  return [before, [...query.keys()], [...query.values()], inits.map((init) => `${new URLSearchParams(init)}`), wrong];
}

import querystring from 'node:querystring';
import url from 'node:url';

const outcome = (action) => {
  try {
    return action() ?? null;
  } catch ({ name, code, message }) {
    return `${name} ${code}: ${message}`;
  }
};

const each = (inputs, action) => Object.fromEntries(inputs.map((input) => [input, outcome(() => action(input))]));
const addresses = [
  '',
  'HTTP://User:p%40ss@Example.COM:8080/a b/c?x=1&x=2#h',
  'https://a.b',
  '/p?q#',
  '//host/p',
  'a/b',
  '?q',
  'mailto:me@a.b',
  'file:///a/b',
  'http://[::1]:80/',
  'postgres://u:p@db:5432/name?ssl=true',
  'redis://:secret@h',
  'http://bücher.example/',
  'http:\\\\a\\b?c\\d',
  ' http://a/<b> ',
  'javascript:alert("a")',
  'localhost:3000',
  'http://a:/',
  'data:text/plain,a',
];

export const parsing = () => each(addresses, (address) => ({ ...url.parse(address) }));
export const parsingQueries = () =>
  each(addresses, (address) => [url.parse(address, true, true).query, url.parse(address, true, true).host]);
export const formatting = () =>
  [
    { protocol: 'https', hostname: 'a', port: 1, pathname: 'p?', query: { a: [1, 2] }, hash: 'h' },
    { host: 'a', auth: 'u:p w', slashes: true },
    { protocol: 'file', pathname: '/a' },
    { hostname: '::1', protocol: 'x:', search: 'a#' },
    'http://a',
    1,
  ].map((parts) => outcome(() => url.format(parts)));
export const formattingURL = () =>
  url.format(new URL('https://u:p@bücher.example/?a#b'), { auth: false, fragment: false, unicode: true });
export const resolving = () =>
  each(['http://u@a/b/c/d?q#f', '/one/two', 'a/b', 'http://a'], (base) =>
    each(['g', './g/', '/g', '//g', '?y', '#s', '', '.', '..', '../../../g', 'https://x/../y', 'g?y#s'], (to) =>
      url.resolve(base, to),
    ),
  );
export const toPaths = () =>
  each(['file:///a%20b/c', 'file://host/a', 'file:///C:/a/b', 'file:///a%2Fb', 'http://a/'], (address) =>
    [false, true].map((windows) => outcome(() => url.fileURLToPath(address, { windows }))),
  );
export const fromPaths = () => [
  each(['/a b/50%#?.txt', '/a/../b/', '/é\\\n[~]^|', '/'], (path) => url.pathToFileURL(path).href),
  each(['C:\\a b\\c', '\\\\host\\share\\a'], (path) => url.pathToFileURL(path, { windows: true }).href),
];
export const requestOptions = () =>
  each(['https://u:p%20@[::1]:8/a?b#c', 'http://a'], (address) => url.urlToHttpOptions(new URL(address)));
export const domains = () =>
  each(['Bücher.example', 'xn--bcher-kva.example', 'a b', ''], (name) => [
    url.domainToASCII(name),
    url.domainToUnicode(name),
  ]);
export const queries = () =>
  each(['a=1&a=2&a=3&b', 'a+b=%E2%82%AC+%zz%41&&=c&d==', '__proto__=1', '%ff=1', ''], querystring.parse);
export const queryOptions = () => [
  querystring.parse('a:1;b:2;c:3', ';', ':', { maxKeys: 2 }),
  querystring.stringify({ 'a b': ['€', true], n: NaN, o: {}, e: [], z: null, i: 1n }),
  querystring.stringify({ a: 1, b: 2 }, ';', ':'),
];

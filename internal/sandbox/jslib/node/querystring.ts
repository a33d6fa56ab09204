// @engine embedded
// @module node:querystring

type Query = Record<string, string | string[]>;

function encode(value: unknown): string {
  return encodeURIComponent(`${value}`);
}

/** Unlike `decodeURIComponent`, it keeps what is not an escape and replaces what is not UTF-8. */
function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  }
}

function textOf(value: unknown): string {
  const writable = ['string', 'bigint', 'boolean'].includes(typeof value) || Number.isFinite(value);
  return writable ? String(value) : '';
}

export function stringify(
  query: unknown,
  separator?: string | null,
  equals?: string | null,
  options?: { encodeURIComponent?: (text: string) => string },
): string {
  if (typeof query !== 'object' || query === null) return '';
  const write = options?.encodeURIComponent ?? querystring.escape;
  return Object.entries(query)
    .flatMap(([key, values]) => [values].flat().map((value) => write(key) + (equals || '=') + write(textOf(value))))
    .join(separator || '&');
}

export function parse(
  text: unknown,
  separator?: string | null,
  givenEquals?: string | null,
  options?: { maxKeys?: number; decodeURIComponent?: (text: string) => string },
): Query {
  const query: Query = Object.create(null);
  if (typeof text !== 'string') return query;
  const equals = givenEquals || '=';
  const { maxKeys = 1000, decodeURIComponent: custom } = options ?? {};
  const read = (part: string): string => {
    try {
      if (custom) return custom(part.replaceAll('+', '%20'));
    } catch {
      // Node falls back on its own decoder.
    }
    return querystring.unescape(part.replaceAll('+', ' '));
  };
  for (const pair of text.split(separator || '&', maxKeys > 0 && maxKeys < 2 ** 32 ? maxKeys : undefined)) {
    if (pair === '') continue;
    const at = pair.indexOf(equals);
    const key = read(at < 0 ? pair : pair.slice(0, at));
    const value = at < 0 ? '' : read(pair.slice(at + equals.length));
    const earlier = query[key];
    if (Array.isArray(earlier)) earlier.push(value);
    else query[key] = earlier === undefined ? value : [earlier, value];
  }
  return query;
}

const querystring = { parse, stringify, decode: parse, encode: stringify, escape: encode, unescape: decode };

export default querystring;

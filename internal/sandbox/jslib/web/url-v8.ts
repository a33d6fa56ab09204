// @engine v8
// @globals URL
// The engine's own class, with Node's error for an address that does not parse.
import { invalidURL } from '../node/misuse';
import { v8 } from '../runtime';

const url = v8?.module('node:url') as typeof globalThis;
const Own = url.URL;

function parsing<T>(args: unknown[], parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof TypeError && error.message.startsWith('Invalid URL') ? invalidURL(args[0], args[1]) : error;
  }
}

export const URL = new Proxy(Own, {
  construct: (_own, args, heir) => parsing(args, () => Reflect.construct(Own, args, heir === URL ? Own : heir)),
}) as typeof Own;

const setHref = Object.getOwnPropertyDescriptor(Own.prototype, 'href')?.set;
Object.defineProperties(Own.prototype, {
  constructor: { value: URL },
  href: {
    set(href: string) {
      parsing([href], () => setHref?.call(this, href));
    },
  },
});

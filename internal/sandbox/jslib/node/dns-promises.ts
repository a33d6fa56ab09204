// @module node:dns/promises
import { request } from '../runtime';
import { checkType, invalidValue, lacking, notSupported } from './misuse';
import { isIP } from './net';

export interface Address {
  address: string | null;
  family: number;
}

interface LookupOptions {
  family?: number | string;
  all?: boolean;
  order?: string;
  verbatim?: boolean;
}

let defaultOrder = 'verbatim';

const families: Record<string, number> = { 0: 0, 4: 4, 6: 6, IPv4: 4, IPv6: 6 };

function lookup(name: string, given?: number | LookupOptions | null): Promise<Address | Address[]> {
  if (name) checkType(name, 'hostname', 'string');
  const options = typeof given === 'number' ? { family: given } : (given ?? {});
  const family = families[options.family ?? 0];
  if (family === undefined) throw invalidValue('options.family', options.family, 'must be one of: 0, 4, 6');
  if (!name) return Promise.resolve(options.all ? [] : { address: null, family: family || 4 });
  const order = options.order ?? (options.verbatim === false ? 'ipv4first' : defaultOrder);
  // An address needs no query, and so no grant.
  const answer = isIP(name) ? Promise.resolve({ value: [name] }) : request<string[]>('dns.lookup', { name, family });
  return answer.then(({ value }) => {
    const found = value.map((address) => ({ address, family: isIP(address) }));
    if (order !== 'verbatim') found.sort((a, b) => (order === 'ipv4first' ? a.family - b.family : b.family - a.family));
    return options.all ? found : found[0];
  });
}

type Query = (name: string, options?: { ttl?: boolean }) => Promise<unknown[]>;

function query(type: string): Query {
  return (name, options) => {
    checkType(name, 'name', 'string');
    // The system's resolver does not say how long an answer holds.
    const shape = (address: unknown): unknown => (options?.ttl ? { address, ttl: 0 } : address);
    return request<unknown[]>('dns.resolve', { name, type }).then(({ value }) => value.map(shape));
  };
}

const supported = ['A', 'Aaaa', 'Cname', 'Mx', 'Ns', 'Srv', 'Txt'];
const unsupported = ['Any', 'Caa', 'Naptr', 'Ptr', 'Soa'];
const methodOf = (type: string): string => `resolve${{ A: '4', Aaaa: '6' }[type] ?? type}`;

/** The functions that ask for records. The module has them, and so does a `Resolver`. */
export const queries: Record<string, (name: string, option?: never) => Promise<unknown>> = {
  ...Object.fromEntries(supported.map((type) => [methodOf(type), query(type)])),
  ...lacking('dns', [...unsupported.map(methodOf), 'reverse']),
  resolve(name: string, rrtype: unknown = 'A') {
    const type = [...supported, ...unsupported].find((known) => known.toUpperCase() === rrtype);
    if (type === undefined) throw invalidValue('rrtype', rrtype);
    return queries[methodOf(type)](name);
  },
};

const servers = { getServers: (): string[] => [], setServers: notSupported('Choosing a DNS server') };

export function resolverWith(methods: object): new () => object {
  class Resolver {}
  Object.assign(Resolver.prototype, methods, servers);
  return Resolver;
}

const codes = `NODATA FORMERR SERVFAIL NOTFOUND NOTIMP REFUSED BADQUERY BADNAME BADFAMILY BADRESP CONNREFUSED TIMEOUT
FILE NOMEM DESTRUCTION BADSTR BADFLAGS NONAME BADHINTS NOTINITIALIZED CANCELLED`.split(/\s/);

export default {
  ...Object.fromEntries(codes.map((code) => [code, `E${code}`])),
  ...queries,
  ...servers,
  ...lacking('dns', ['lookupService']),
  lookup,
  Resolver: resolverWith(queries),
  getDefaultResultOrder: (): string => defaultOrder,
  setDefaultResultOrder(order: string): void {
    if (!['verbatim', 'ipv4first', 'ipv6first'].includes(order)) {
      throw invalidValue('dnsOrder', order, "must be one of: 'verbatim', 'ipv4first', 'ipv6first'");
    }
    defaultOrder = order;
  },
};

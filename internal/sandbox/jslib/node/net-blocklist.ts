// net.BlockList and net.SocketAddress, in a unit of their own since few tools use them.
import { native } from '../runtime';
import { checkInteger } from '../web/idl/conventions';
import { checkType, coded, invalidValue } from './misuse';

type Family = 'ipv4' | 'ipv6';

const familyOf = native<(text: string) => 0 | 4 | 6>('ip.family');

function checkFamily(family: string): Family {
  checkType(family, 'family', 'string');
  const name = family.toLowerCase();
  if (name !== 'ipv4' && name !== 'ipv6') throw invalidValue('options.family', family);
  return name;
}

/** An IPv6 address in its shortest form, all in hex. */
const shortened = (address: string): string => new URL(`http://[${address.split('%')[0]}]`).hostname.slice(1, -1);

export class SocketAddress {
  readonly address: string;
  readonly port: number;
  readonly family: Family;
  readonly flowlabel: number;

  constructor(options: { address?: string; port?: number; family?: string; flowlabel?: number } = {}) {
    checkType(options, 'options', 'object');
    const family = checkFamily(options.family ?? 'ipv4');
    const { address = family === 'ipv4' ? '127.0.0.1' : '::' } = options;
    checkType(address, 'options.address', 'string');
    if (`ipv${familyOf(address)}` !== family) throw coded(Error, 'ERR_INVALID_ADDRESS', 'Invalid socket address');
    this.address = family === 'ipv4' || address.includes('.') ? address.toLowerCase() : shortened(address);
    this.port = checkInteger('options.port', options.port ?? 0, 0, 65535);
    this.family = family;
    this.flowlabel = options.flowlabel ?? 0;
  }

  static isSocketAddress = (value: unknown): boolean => value instanceof SocketAddress;

  static parse(input: string): SocketAddress | undefined {
    checkType(input, 'input', 'string');
    try {
      const { hostname, port } = new URL(`tcp://${input}`);
      const address = hostname.replace(/^\[|\]$/g, '');
      return new SocketAddress({ address, port: Number(port), family: address === hostname ? 'ipv4' : 'ipv6' });
    } catch {
      return undefined;
    }
  }
}

type Address = string | SocketAddress;

function addressOf(given: Address, family: string): SocketAddress {
  if (given instanceof SocketAddress) return given;
  checkType(given, 'address', 'string');
  return new SocketAddress({ address: given, family });
}

/** 32 hex digits, which sort as the addresses do. IPv4 is mapped into IPv6, so that a rule covers both spellings. */
function digitsOf({ address, family }: SocketAddress): string {
  const [start, end = []] = shortened(family === 'ipv4' ? `::ffff:${address}` : address)
    .split('::')
    .map((part) => part.split(':'));
  const groups = [...start, ...Array<string>(8 - start.length - end.length).fill(''), ...end];
  return groups.map((group) => group.padStart(4, '0')).join('');
}

const numberOf = (address: SocketAddress): bigint => BigInt(`0x${digitsOf(address)}`);

export class BlockList {
  readonly #rules: { text: string; first: bigint; last: bigint }[] = [];

  static isBlockList = (value: unknown): boolean => value instanceof BlockList;

  #add(kind: string, start: SocketAddress, rest: string, first: bigint, last: bigint): void {
    this.#rules.push({ text: `${kind}: ${start.family.replace('ip', 'IP')} ${start.address}${rest}`, first, last });
  }

  addAddress(given: Address, family = 'ipv4'): void {
    const address = addressOf(given, family);
    this.#add('Address', address, '', numberOf(address), numberOf(address));
  }

  addRange(from: Address, to: Address, family = 'ipv4'): void {
    const [start, end] = [addressOf(from, family), addressOf(to, family)];
    if (numberOf(start) > numberOf(end)) throw invalidValue('start', start, 'must come before end');
    this.#add('Range', start, `-${end.address}`, numberOf(start), numberOf(end));
  }

  addSubnet(given: Address, prefix: number, family = 'ipv4'): void {
    const network = addressOf(given, family);
    const bits = network.family === 'ipv4' ? 32 : 128;
    const hosts = (1n << BigInt(bits - checkInteger('prefix', prefix, 0, bits))) - 1n;
    this.#add('Subnet', network, `/${prefix}`, numberOf(network) & ~hosts, numberOf(network) | hosts);
  }

  check(given: Address, family = 'ipv4'): boolean {
    if (typeof given === 'string' && `ipv${familyOf(given)}` !== family.toLowerCase()) return false;
    const address = numberOf(addressOf(given, family));
    return this.#rules.some(({ first, last }) => first <= address && address <= last);
  }

  get rules(): string[] {
    return this.#rules.map(({ text }) => text).reverse();
  }
}

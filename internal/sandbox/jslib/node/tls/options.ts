// The options of TLS that node:tls and node:https share, as the host takes them.
import { coded, invalidType, notSupported } from '../misuse';

type Pem = string | ArrayBufferView | { pem: Pem } | Pem[];

export interface TLSOptions {
  ca?: Pem;
  cert?: Pem;
  key?: Pem;
  pfx?: unknown;
  crl?: unknown;
  minVersion?: string;
  maxVersion?: string;
  servername?: string;
  rejectUnauthorized?: boolean;
  secureContext?: { context: TLSOptions };
  checkServerIdentity?(host: string, certificate: object): Error | undefined;
}

function pemText(name: string, given: Pem | undefined): string {
  if (!given) return '';
  if (typeof given === 'string') return given;
  if (Array.isArray(given)) return given.map((part) => pemText(name, part)).join('\n');
  if (ArrayBuffer.isView(given)) return Buffer.from(given.buffer, given.byteOffset, given.byteLength).toString();
  if (given.pem) return pemText(name, given.pem);
  throw invalidType(`options.${name}`, 'of type string or an instance of Buffer, TypedArray, or DataView', given);
}

const versions = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];
const firstVersion = 0x0301;

function versionNumber(bound: string, name: string | undefined): number | undefined {
  if (name == null) return undefined;
  if (versions.includes(name)) return firstVersion + versions.indexOf(name);
  throw coded(TypeError, 'ERR_TLS_INVALID_PROTOCOL_VERSION', `"${name}" is not a valid ${bound} TLS protocol version`);
}

export function hostOptions(options: TLSOptions): object {
  const context = options.secureContext?.context ?? options;
  for (const name of ['pfx', 'crl'] as const) if (context[name]) notSupported(`The TLS option ${name}`)();
  return {
    ca: pemText('ca', context.ca),
    cert: pemText('cert', context.cert),
    key: pemText('key', context.key),
    minVersion: versionNumber('minimum', context.minVersion),
    maxVersion: versionNumber('maximum', context.maxVersion),
    serverName: options.servername || '',
    insecure: options.rejectUnauthorized === false,
  };
}

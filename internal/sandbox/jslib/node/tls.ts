// @module node:tls
import { lazy, link } from '../runtime';
import { coded, lacking } from './misuse';
import { isIP } from './net';
import { cannotListen } from './net/server';
import type { TLSOptions } from './tls/options';

const sockets = (): typeof import('./tls-socket') => link('node/tls-socket');

/** Only keeps the options: the host makes the real one for each connection. */
class SecureContext {
  readonly context: TLSOptions;

  constructor(options?: TLSOptions) {
    this.context = { ...options };
  }
}

export function checkServerIdentity(host: string, cert: { subjectaltname?: string }): Error | undefined {
  const name = String(host).toLowerCase().replace(/\.$/, '');
  const wildcard = name.replace(/^[^.]+(?=\.[^.]+\.)/, '*');
  const wanted = isIP(name) ? [`ip address:${name}`] : [`dns:${name}`, `dns:${wildcard}`];
  const altNames = cert.subjectaltname ?? '';
  if (altNames.split(', ').some((altName) => wanted.includes(altName.toLowerCase()))) return undefined;
  const reason = `Host: ${host}. is not in the cert's altnames: ${altNames}`;
  const message = `Hostname/IP does not match certificate's altnames: ${reason}`;
  return Object.assign(coded(Error, 'ERR_TLS_CERT_ALTNAME_INVALID', message), { reason, host, cert });
}

const tls = {
  connect: (...args: unknown[]): unknown => sockets().connect(args),
  createSecureContext: (options?: TLSOptions): SecureContext => new SecureContext(options),
  SecureContext,
  checkServerIdentity,
  DEFAULT_MIN_VERSION: 'TLSv1.2',
  DEFAULT_MAX_VERSION: 'TLSv1.3',
  ...cannotListen('tls'),
  ...lacking('tls', ['getCiphers']),
};
lazy(tls, 'TLSSocket', () => sockets().TLSSocket, true);

export default tls;

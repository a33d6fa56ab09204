// tls.TLSSocket. The host does the handshake and the encryption, so this is a socket that waits for it.
import { require } from '../runtime';
import { notSupported } from './misuse';
import type { Connection } from './net/connection';
import { connectArguments } from './net/options';
import { Socket, type SocketOptions } from './net-socket';
import { hostOptions, type TLSOptions } from './tls/options';

interface Options extends SocketOptions, TLSOptions {
  socket?: unknown;
  isServer?: boolean;
  ALPNProtocols?: string[] | Uint8Array;
}

interface Session {
  protocol: string;
  cipher: string;
  alpn: string;
  unauthorized?: string;
  /** The server's own comes first. `raw` is base64. */
  certificates: { raw: string }[];
}

const refuseStream = notSupported('TLS over a stream that is not a net.Socket');

/** Bytes hold each name after its length. */
function protocolNames(given: Options['ALPNProtocols'] = []): string[] {
  if (Array.isArray(given)) return given.map(String);
  const names = [];
  for (let at = 0; at < given.length; at += given[at] + 1) {
    names.push(Buffer.from(given.subarray(at + 1, at + 1 + given[at])).toString());
  }
  return names;
}

function describe(certificate: { raw: string }): Record<string, unknown> {
  const { createHash } = require('node:crypto') as typeof import('node:crypto');
  const raw = Buffer.from(certificate.raw, 'base64');
  const [fingerprint, fingerprint256, fingerprint512] = ['sha1', 'sha256', 'sha512'].map((hash) =>
    createHash(hash).update(raw).digest('hex').toUpperCase().replace(/..\B/g, '$&:'),
  );
  return { ...certificate, raw, fingerprint, fingerprint256, fingerprint512 };
}

export class TLSSocket extends Socket {
  readonly encrypted = true;
  authorized = false;
  authorizationError: string | null = null;
  alpnProtocol: string | false | null = null;
  servername: string | false | null = null;
  readonly #options: Options;
  readonly #forHost: object;
  #host: string | null | undefined;
  #session: Session | undefined;

  constructor(socket?: unknown, options: Options = {}) {
    super(options);
    if (options.isServer) notSupported('The server side of TLS')();
    this.#options = options;
    this.#forHost = { ...hostOptions(options), alpn: protocolNames(options.ALPNProtocols ?? undefined) };
    this.#host = options.host;
    if (socket instanceof Socket) {
      this.#host ||= socket._host;
      this.takeOver(socket);
    } else if (socket) {
      // http2-wrapper, and so got, makes one of these as it loads, only to find this class of Node's.
      Object.assign(this, { _handle: { _parentWrap: { constructor: refuseStream } } });
      this._read = this._write = refuseStream;
    }
  }

  protected override prepare(connection: Connection, ready: () => void): void {
    const { servername, checkServerIdentity, rejectUnauthorized } = this.#options;
    const identity = servername || this.#host || this._host || 'localhost';
    connection.startTLS<Session>({ ...this.#forHost, identity: checkServerIdentity ? '' : identity }, (session) => {
      this.#session = session;
      this.alpnProtocol = session.alpn || false;
      this.servername = servername || false;
      let mismatch: NodeJS.ErrnoException | undefined;
      if (!session.unauthorized) mismatch = checkServerIdentity?.(identity, this.getPeerCertificate(true));
      this.authorizationError = session.unauthorized ?? (mismatch ? mismatch.code || mismatch.message : null);
      this.authorized = !session.unauthorized && !mismatch;
      if (mismatch && rejectUnauthorized !== false) {
        this.destroy(mismatch);
        return;
      }
      ready();
      this.emit('secureConnect');
      this.emit('secure');
    });
    if (!this.#options.socket) super.prepare(connection, () => {});
  }

  getPeerCertificate(detailed = false): object {
    const chain = (this.#session?.certificates ?? []).slice(0, detailed ? undefined : 1).map(describe);
    for (let i = 1; i < chain.length; i++) chain[i - 1].issuerCertificate = chain[i];
    const last = chain.at(-1);
    if (detailed && last && JSON.stringify(last.subject) === JSON.stringify(last.issuer)) last.issuerCertificate = last;
    return chain[0] ?? {};
  }

  getProtocol(): string | null {
    return this.#session?.protocol ?? null;
  }

  getCipher(): object | undefined {
    const session = this.#session;
    return session && { name: session.cipher, standardName: session.cipher, version: session.protocol };
  }

  /** Sessions are never resumed. */
  isSessionReused(): boolean {
    return false;
  }

  getSession(): undefined {
    return undefined;
  }
}

export function connect(args: unknown[]): TLSSocket {
  const [options, listener] = connectArguments<Options>(args);
  if (options.socket && !(options.socket instanceof Socket)) refuseStream();
  const socket = new TLSSocket(options.socket, options);
  if (listener) socket.once('secureConnect', listener);
  if (!options.socket) socket.connect(options);
  return options.timeout ? socket.setTimeout(options.timeout) : socket;
}

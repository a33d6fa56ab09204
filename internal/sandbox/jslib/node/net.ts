// @module node:net
// Sockets are a unit of their own, so that importing this module does not link node:stream.
import { lazy, link, native } from '../runtime';
import { cannotListen } from './net/server';

const sockets = (): typeof import('./net-socket') => link('node/net-socket');
const familyOf = native<(text: string) => 0 | 4 | 6>('ip.family');
const connect = (...args: unknown[]): unknown => sockets().connect(args);

export const isIP = (text: unknown): 0 | 4 | 6 => familyOf(String(text));

const net = {
  connect,
  createConnection: connect,
  isIP,
  isIPv4: (text: unknown): boolean => isIP(text) === 4,
  isIPv6: (text: unknown): boolean => isIP(text) === 6,
  // The host always tries both families, so these settings have nothing to change.
  getDefaultAutoSelectFamily: (): boolean => true,
  setDefaultAutoSelectFamily(): void {},
  getDefaultAutoSelectFamilyAttemptTimeout: (): number => 250,
  setDefaultAutoSelectFamilyAttemptTimeout(): void {},
  ...cannotListen('net'),
};
for (const name of ['Socket', 'Stream']) lazy(net, name, () => sockets().Socket, true);
for (const name of ['BlockList', 'SocketAddress']) lazy(net, name, () => link('node/net-blocklist')[name], true);

export default net;

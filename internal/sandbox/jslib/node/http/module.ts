// What node:http and node:https have in common. Many packages import them and never make a request,
// so everything that needs streams or events is linked when it is first used.
import { lazy, link } from '../../runtime';
import type { Agent } from '../http-agent';
import type { ClientRequest } from '../http-client';
import { cannotListen } from '../net/server';

export const client = (): typeof import('../http-client') => link('node/http-client');

export function clientModule(name: 'http' | 'https'): { globalAgent: Agent } {
  const agents = (): typeof import('../http-agent') => link('node/http-agent');
  const request = (...args: unknown[]): ClientRequest => client().request(module.globalAgent, args);
  const members = { request, get: (...args: unknown[]) => request(...args).end(), ...cannotListen(name) };
  const module = members as typeof members & { globalAgent: Agent };
  lazy(module, 'Agent', () => agents().classes[name], true);
  lazy(module, 'globalAgent', () => new (agents().classes[name])({ keepAlive: true }), true);
  return module;
}

// An agent here carries options for its requests. The connections themselves are pooled by the host.
import EventEmitter from 'node:events';
import { require } from '../runtime';

interface AgentOptions {
  keepAlive?: boolean;
  keepAliveMsecs?: number;
  maxSockets?: number;
  maxFreeSockets?: number;
  maxTotalSockets?: number;
  timeout?: number;
}

export interface Agent extends EventEmitter, AgentOptions {
  options: AgentOptions;
  protocol: string;
  defaultPort: number;
}

type AgentClass = new (options?: AgentOptions) => Agent;

/** Returns a function rather than a class, since packages inherit with `Agent.call(this)` and call it without `new`. */
function agentClass(parent: object, protocol: string, defaultPort: number, transport: string): AgentClass {
  function Agent(this: unknown, options: AgentOptions = {}): unknown {
    if (!(this instanceof Agent)) return Reflect.construct(Agent, [options]);
    Reflect.apply(EventEmitter, this, []);
    return Object.assign(this as object, {
      protocol,
      defaultPort,
      options: { ...options },
      keepAlive: options?.keepAlive ?? false,
      keepAliveMsecs: options?.keepAliveMsecs ?? 1000,
      maxSockets: options?.maxSockets || Infinity,
      maxFreeSockets: options?.maxFreeSockets || 256,
      maxTotalSockets: options?.maxTotalSockets ?? Infinity,
      totalSocketCount: 0,
      requests: {},
      sockets: {},
      freeSockets: {},
    });
  }
  Object.assign(Object.setPrototypeOf(Agent.prototype, parent), {
    createConnection: (...args: unknown[]): unknown =>
      (require(transport) as { connect(...args: unknown[]): unknown }).connect(...args),
    getName: ({ host = 'localhost', port = '', localAddress = '' } = {}): string => `${host}:${port}:${localAddress}`,
    destroy(): void {},
  });
  return Object.assign(Agent, { defaultMaxSockets: Infinity }) as unknown as AgentClass;
}

const http = agentClass(EventEmitter.prototype, 'http:', 80, 'node:net');

export const classes = { http, https: agentClass(http.prototype, 'https:', 443, 'node:tls') };

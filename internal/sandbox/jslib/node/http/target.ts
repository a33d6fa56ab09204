// Turns the arguments of `request` into where the request goes, and how.
import { require } from '../../runtime';
import type { Agent } from '../http-agent';
import { coded, invalidType, notSupported } from '../misuse';
import { checkPort, refuseUnixSocket } from '../net/options';
import { hostOptions, type TLSOptions } from '../tls/options';
import type { HeaderValue } from './outgoing';
import { checkToken } from './validate';

export interface RequestOptions extends TLSOptions {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  defaultPort?: number;
  socketPath?: string;
  path?: string;
  method?: string;
  auth?: string;
  headers?: Record<string, HeaderValue> | string[] | [string, string][];
  setHost?: boolean;
  agent?: Agent | false;
  timeout?: number;
  signal?: AbortSignal;
  /** The module's own agent. The name is Node's. */
  _defaultAgent?: Agent;
}

export interface Target {
  agent: Agent;
  protocol: string;
  host: string;
  /** The host, with its port unless that is the usual one. */
  authority: string;
  method: string;
  path: string;
  tls: object | undefined;
}

/** Reads `(url, options?, listener?)` or `(options, listener?)`. */
export function requestArguments(args: unknown[]): [options: RequestOptions, listener?: () => void] {
  const first = typeof args[0] === 'string' ? new URL(args[0]) : args[0];
  const given = [first, args[1]].filter((argument) => typeof argument === 'object');
  if (first instanceof URL) given[0] = (require('node:url') as typeof import('node:url')).urlToHttpOptions(first);
  return [Object.assign({}, ...given), args.find((argument) => typeof argument === 'function') as () => void];
}

function refuseProxy(): never {
  const message = `A tool's own proxy is not supported in toolrack's sandbox. Set HTTPS_PROXY or HTTP_PROXY for toolrack`;
  throw coded(Error, 'ERR_NOT_SUPPORTED', message);
}

function tlsOf(options: TLSOptions): object {
  const check = options.checkServerIdentity;
  // The host has sent the request by the time that such a function could run, and to skip it could undo a pin.
  if (check && options.rejectUnauthorized !== false) {
    const usual = (require('node:tls') as typeof import('node:tls')).checkServerIdentity;
    if (check !== usual) notSupported('The option checkServerIdentity of an HTTPS request')();
  }
  return hostOptions(options);
}

export function targetOf(options: RequestOptions): Target {
  const usual = options._defaultAgent ?? (require('node:http') as { globalAgent: Agent }).globalAgent;
  const agent = options.agent === false ? new (usual.constructor as new () => Agent)() : (options.agent ?? usual);
  // Going straight to the host instead would not be what the tool asked for.
  if ('proxy' in agent || 'proxyOptions' in agent || 'getProxyForUrl' in agent) refuseProxy();
  if (options.socketPath) refuseUnixSocket(options.socketPath);

  const protocol = options.protocol || usual.protocol;
  const expected = agent.protocol || usual.protocol;
  if (protocol !== expected) {
    throw coded(TypeError, 'ERR_INVALID_PROTOCOL', `Protocol "${protocol}" not supported. Expected "${expected}"`);
  }
  const host = options.hostname || options.host || 'localhost';
  if (typeof host !== 'string') throw invalidType('options.host', 'of type string or one of undefined or null', host);
  const usualPort = protocol === 'https:' ? 443 : 80;
  const port = checkPort(options.port || options.defaultPort || agent.defaultPort || usualPort);
  const name = host.includes(':') && !host.startsWith('[') ? `[${host}]` : host;
  const method = options.method || 'GET';
  checkToken(method, 'Method');
  const path = String(options.path || '/');
  if (/[^\x21-\xff]/.test(path)) {
    throw coded(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
  }
  if (/^https?:/.test(path) || method.toUpperCase() === 'CONNECT') refuseProxy();
  const tls = protocol === 'https:' ? tlsOf({ ...options, ...agent.options }) : undefined;
  const authority = port === usualPort ? name : `${name}:${port}`;
  return { agent, protocol, host, authority, method: method.toUpperCase(), path, tls };
}

/** Joins the parts so that none can pass for another, as a path that starts with `@` would for a host. */
export function urlOf({ protocol, host, authority }: Target, path: string): string {
  if (/[/\\?#@\s]/.test(host)) {
    const details = { errno: -3008, syscall: 'getaddrinfo', hostname: host };
    throw Object.assign(coded(Error, 'ENOTFOUND', `getaddrinfo ENOTFOUND ${host}`), details);
  }
  return `${protocol}//${authority}${path.startsWith('/') ? '' : '/'}${path.replace(/[#\\]/g, encodeURIComponent)}`;
}

// @module node:process
// @globals process
// Nearly every tool loads this for `process.env`, so it links nothing until that is used.
import type { EventEmitter } from 'node:events';
import { builtinNames, exit, lazy, link, log, nextTick, require, settings, uncaught, uptime } from '../runtime';
import { env } from './process/env';

const misuse = () => link<typeof import('./misuse')>('node/misuse');

/** The prototype of objects that become real event emitters when one of these methods is first called. */
const dormantEmitter: Record<string, unknown> = {};
const emitterMethods = `on once off emit addListener removeListener prependListener prependOnceListener listeners
  rawListeners listenerCount eventNames removeAllListeners setMaxListeners getMaxListeners`;
for (const name of emitterMethods.split(/\s+/)) {
  Object.defineProperty(dormantEmitter, name, {
    writable: true,
    value(this: object | undefined, ...args: unknown[]): unknown {
      const emitter = this ?? process;
      const { prototype } = require('node:events') as typeof EventEmitter;
      if (Object.getPrototypeOf(emitter) === dormantEmitter) Object.setPrototypeOf(emitter, prototype);
      return Reflect.apply(prototype[name as 'on'], emitter, args);
    },
  });
}

function emitter<T extends object>(members: T): T & EventEmitter {
  return Object.setPrototypeOf(members, dormantEmitter);
}

function output(fd: number, level: 'info' | 'error'): object {
  const write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const text = (typeof chunk === 'string' ? chunk : new TextDecoder().decode(chunk)).trimEnd();
    if (text !== '') log(level, text);
    const done = rest.at(-1);
    if (typeof done === 'function') nextTick(() => done());
    return true;
  };
  const end = (...args: unknown[]): object => {
    if (typeof args[0] !== 'function' && args[0] != null) write(args[0] as string);
    const done = args.at(-1);
    if (typeof done === 'function') stream.once('finish', () => done());
    // It stays open for later calls, but a pipeline waits to hear that it has finished.
    nextTick(() => stream.emit('finish'));
    return stream;
  };
  const stream: EventEmitter = emitter({ fd, writable: true, _isStdio: true, write, end, cork() {}, uncork() {} });
  return stream;
}

function hrtime([seconds, nanoseconds] = [0, 0]): [number, number] {
  const elapsed = Math.round(uptime() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = (): bigint => BigInt(Math.round(uptime() * 1e6));

// The engine's memory is watched from outside, so a tool has no figures for it.
const memoryUsage = () => ({ rss: 0, heapTotal: 0, heapUsed: 0, external: 0, arrayBuffers: 0 });
memoryUsage.rss = (): number => 0;

interface WarningOptions {
  type?: string;
  code?: string;
  detail?: string;
}

function emitWarning(warning: string | Error, typeOrOptions?: string | WarningOptions, givenCode?: unknown): void {
  const options = typeof typeOrOptions === 'string' ? { type: typeOrOptions } : typeOrOptions;
  const { type = 'Warning', code = givenCode, detail } = { ...options };
  const error: Error & WarningOptions = typeof warning === 'string' ? new Error(warning) : warning;
  if (error !== warning)
    Object.assign(error, { name: type }, typeof code === 'string' && { code }, detail && { detail });
  if (error.name === 'DeprecationWarning' && process.noDeprecation) return;
  nextTick(() => {
    log('warning', `${error.code ? `[${error.code}] ` : ''}${error.name}: ${error.message}`);
    process.emit('warning', error);
  });
}

function getBuiltinModule(id: string): unknown {
  misuse().checkType(id, 'id', 'string');
  const name = id.startsWith('node:') ? id : `node:${id}`;
  return builtinNames().includes(name) ? require(name) : undefined;
}

const refused = (name: string) =>
  function unavailable(): never {
    return misuse().notSupported(`process.${name}`)();
  };

export const process = emitter({
  [Symbol.toStringTag]: 'process',
  env,
  title: 'toolrack',
  version: 'v22.20.0',
  versions: { node: '22.20.0', v8: '12.4.254.21', uv: '1.51.0', modules: '127' },
  release: { name: 'node', lts: 'Jod' },
  features: { inspector: false, ipv6: true, tls: true },
  config: { variables: {} },
  platform: settings.machine.platform,
  arch: settings.machine.arch,
  pid: 1,
  ppid: 0,
  argv: ['toolrack'],
  argv0: 'toolrack',
  execArgv: [],
  execPath: 'toolrack',
  exitCode: undefined,
  noDeprecation: false,
  cwd: (): string => settings.dir,
  umask: (): number => 0o022,
  uptime: (): number => uptime() / 1000,
  cpuUsage: () => ({ user: 0, system: 0 }),
  exit,
  nextTick,
  hrtime,
  memoryUsage,
  constrainedMemory: (): number => 0,
  availableMemory: (): number => (require('node:os') as typeof import('node:os')).freemem(),
  emitWarning,
  getBuiltinModule,
  loadEnvFile(path = '.env'): void {
    const text = (require('node:fs') as typeof import('node:fs')).readFileSync(path, 'utf8');
    const values = (require('node:util') as typeof import('node:util')).parseEnv(text);
    for (const [name, value] of Object.entries(values)) if (!(name in env)) env[name] = value;
  },
  setSourceMapsEnabled(): void {},
  abort: refused('abort'),
  binding: refused('binding'),
  chdir: refused('chdir'),
  dlopen(module: { exports: unknown }, file: string): void {
    module.exports = link<typeof import('../modules/require')>('modules/require').addon(file);
  },
  // Packages read this to pick an addon. Those load only with glibc, and this is the oldest one that Node 22 runs on.
  report: {
    getReport: () => ({
      header: settings.machine.platform === 'linux' ? { glibcVersionRuntime: '2.28' } : {},
      sharedObjects: [],
    }),
  },
  kill: refused('kill'),
});

lazy(process, 'stdout', () => output(1, 'info'), true);
lazy(process, 'stderr', () => output(2, 'error'), true);
lazy(
  process,
  'stdin',
  () => Object.assign((require('node:stream') as typeof import('node:stream')).Readable.from([]), { fd: 0 }),
  true,
);

uncaught.emit = (event, error, promise) => {
  if (promise !== undefined && process.emit(event, error, promise)) return true;
  process.emit('uncaughtExceptionMonitor', error, event);
  return process.emit('uncaughtException', error, event);
};

export default process;

import { once } from 'node:events';
import os from 'node:os';
import imported from 'node:process';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

export function variables() {
  Object.assign(process.env, { SNIPPET_A: 1, SNIPPET_B: undefined, SNIPPET_C: 'c' });
  delete process.env.SNIPPET_C;
  return Object.entries({ ...process.env }).filter(([name]) => name.startsWith('SNIPPET_'));
}

export const identity = () => [
  imported === process,
  String(process),
  process.platform,
  process.arch,
  process.release.name,
  process.version === `v${process.versions.node}`,
  process.getBuiltinModule('os') === os,
  process.getBuiltinModule('toolrack') ?? null,
];

export function clock() {
  const [seconds, nanoseconds] = process.hrtime(process.hrtime());
  return [
    seconds,
    Number.isInteger(nanoseconds) && nanoseconds >= 0,
    typeof process.hrtime.bigint(),
    process.uptime() > 0,
    Object.keys(process.memoryUsage()),
  ];
}

export async function warning() {
  process.emitWarning('careful', { type: 'Custom', code: 'W1' });
  const [{ name, code, message }] = await once(process, 'warning');
  return [name, code, message];
}

export async function uncaught() {
  setTimeout(() => {
    throw new Error('thrown');
  });
  const [error, origin] = await once(process, 'uncaughtException');
  Promise.reject(new Error('rejected'));
  const [reason] = await once(process, 'unhandledRejection');
  return [error.message, origin, reason.message];
}

export async function output() {
  await new Promise((resolve) => process.stderr.write('', resolve));
  await pipeline(Readable.from(['\n']), process.stderr);
  return [process.stdout.fd, Boolean(process.stdout.isTTY)];
}

export const machine = () => [
  os.EOL,
  os.devNull,
  os.platform(),
  os.arch(),
  os.type(),
  os.machine(),
  os.endianness(),
  os.hostname(),
  os.availableParallelism() > 0,
  os.constants.signals.SIGTERM,
  os.constants.errno.ENOENT,
];

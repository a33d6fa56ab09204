import { AsyncLocalStorage } from 'node:async_hooks';
import { Console } from 'node:console';
import constants from 'node:constants';
import channels from 'node:diagnostics_channel';
import { writeFileSync } from 'node:fs';
import { builtinModules, createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import punycode from 'node:punycode';
import { PassThrough } from 'node:stream';
import { isatty } from 'node:tty';
import vm from 'node:vm';
import { isMainThread, parentPort } from 'node:worker_threads';

export function modules() {
  writeFileSync('data.json', '\ufeff{"a":1}');
  const load = createRequire(path.resolve('main.js'));
  const missing = ['./none.json', 'none'].map((name) => {
    try {
      return load(name);
    } catch (error) {
      return error.code;
    }
  });
  return [
    load('path') === path,
    load('./data.json'),
    missing,
    ['fs', 'node:fs', 'toolrack', 'test'].map(isBuiltin),
    builtinModules.includes('fs/promises'),
  ];
}

export function publishing() {
  const seen = [];
  const listener = (...args) => seen.push(args);
  const channel = channels.channel('snippet');
  channels.subscribe('snippet', listener);
  channel.publish(1);
  seen.push(channel.hasSubscribers, channel.unsubscribe(listener), channels.hasSubscribers('snippet'));
  return seen;
}

export async function tracing() {
  const seen = [];
  const storage = new AsyncLocalStorage();
  const traced = channels.tracingChannel('snippet');
  const stages = ['start', 'end', 'asyncStart', 'asyncEnd', 'error'];
  traced.subscribe(
    Object.fromEntries(stages.map((stage) => [stage, ({ result, error }) => seen.push(`${stage} ${result} ${error}`)])),
  );
  traced.start.bindStore(storage, ({ id }) => id);
  seen.push(traced.traceSync(() => storage.getStore(), { id: 7 }));
  seen.push(await traced.tracePromise(() => Promise.reject('no'), {}).catch(String));
  await new Promise((resolve) => traced.traceCallback(setImmediate, 0, {}, null, resolve, null, 'yes'));
  return seen;
}

export function ownConsole() {
  const stream = new PassThrough();
  new Console(stream).error('%d', 1, { a: 2 });
  return String(stream.read());
}

export const facts = () => [
  isMainThread,
  parentPort,
  isatty(99),
  constants.O_RDONLY,
  constants.ENOENT,
  punycode.toASCII('bücher.example'),
  vm.runInThisContext('1 + 1'),
  vm.compileFunction('return a * 2', ['a'])(2),
];

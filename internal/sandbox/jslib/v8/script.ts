// Evaluates the scripts that the host sends. A large one comes with V8's code cache, which saves parsing all of it in
// each new worker. It then starts with a zero byte, the size of the cache in four bytes, and the cache.
import type * as Vm from 'node:vm';
import { core } from './deno';
import { ownModule } from './globals';

const headerSize = 5;
/** Below this many characters, a cache saves too little to be worth loading `node:vm`. */
const largeScript = 1 << 20;

function compile(source: string, filename: string, cachedData?: Uint8Array): Vm.Script {
  const { Script, constants } = ownModule<typeof Vm>('node:vm');
  const importModuleDynamically = constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  return new Script(source, { filename, cachedData, importModuleDynamically });
}

/** Returns what goes before a script to carry its cache. A small script has none, nor has one that V8 refuses. */
export function codeCacheFor(source: string, name: string): Uint8Array | undefined {
  if (source.length < largeScript) return undefined;
  let cache: Uint8Array;
  try {
    cache = compile(source, name).createCachedData();
  } catch {
    return undefined;
  }
  const bytes = new Uint8Array(headerSize + cache.length);
  new DataView(bytes.buffer).setUint32(1, cache.length, true);
  bytes.set(cache, headerSize);
  return bytes;
}

/** Returns the value of a script. V8 passes over a cache that another version of it has made. */
export function evaluate(script: Uint8Array, name: string): unknown {
  if (script[0] === 0) {
    const end = headerSize + new DataView(script.buffer, script.byteOffset).getUint32(1, true);
    return compile(core.decode(script.subarray(end)), name, script.subarray(headerSize, end)).runInThisContext();
  }
  const [value, failure] = core.evalContext(core.decode(script), name);
  if (failure) throw failure.thrown;
  return value;
}

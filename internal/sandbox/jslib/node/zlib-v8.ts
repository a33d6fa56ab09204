// @engine v8
// @module node:zlib
// The engine's own module, mended in the native handles that its functions and its streams share.
import { v8 } from '../runtime';

const zlib = v8?.module('node:zlib') as typeof import('node:zlib');
const { BROTLI_OPERATION_FINISH, DEFLATE, INFLATERAW, Z_BUF_ERROR, Z_SYNC_FLUSH } = zlib.constants;

/** Leaves in `state` how much room for output, and how much of the input, is left. */
type Write = (
  this: Handle,
  flush: number,
  input: Uint8Array,
  from: number,
  size: number,
  output: Uint8Array,
  at: number,
  room: number,
  state: Uint32Array,
) => void;

interface Handle {
  init(...args: unknown[]): unknown;
  reset(): void;
  write: Write;
  writeSync: Write;
  onerror(message: string, errno: number): void;
}

function handlesOf(stream: import('node:zlib').Zlib): Handle {
  const prototype = Object.getPrototypeOf(Reflect.get(stream, '_handle'));
  stream.close();
  return prototype;
}

/** Deno takes Brotli data that is cut short as whole, and only its `write` reports damage. */
function mendBrotli(handles: Handle): void {
  const { init, write } = handles;
  // With no callback, `write` can serve as `writeSync` too. A stream then goes on by itself.
  handles.init = function (params) {
    return init.call(this, params, () => {});
  };

  /** Only a decoder that has reached the end does nothing with a further byte. */
  function hasEnded(handle: Handle): boolean {
    const { onerror } = handle;
    const [byte, state] = [new Uint8Array(1), new Uint32Array(2)];
    let failed = false;
    handle.onerror = () => {
      failed = true;
    };
    write.call(handle, BROTLI_OPERATION_FINISH, byte, 0, 1, new Uint8Array(1), 0, 1, state);
    handle.onerror = onerror;
    return !failed && state[0] === 1 && state[1] === 1;
  }

  handles.write = handles.writeSync = function (flush, input, from, size, output, at, room, state) {
    write.call(this, flush, input, from, size, output, at, room, state);
    const isLast = flush === BROTLI_OPERATION_FINISH && state[0] > 0 && state[1] === 0;
    if (isLast && !hasEnded(this)) this.onerror('unexpected end of file', Z_BUF_ERROR);
  };
}

/** The stream that a handle works for tells what kind of work that is. */
function modeOf(handle: Handle): number {
  const owner = Object.getOwnPropertySymbols(handle).find((key) => key.description === 'ownerSymbol') as symbol;
  return Reflect.get(handle, owner)._mode;
}

/** Deno uses a dictionary only to inflate data whose header asks for one. */
function mendDictionaries(handles: Handle): void {
  const { init, reset, write, writeSync } = handles;
  const dictionaries = new WeakMap<Handle, Uint8Array>();
  const started = new WeakSet<Handle>();

  handles.init = function (...args) {
    const dictionary = args[5] as Uint8Array | undefined;
    if (dictionary?.length) dictionaries.set(this, dictionary.slice());
    return init.apply(this, args);
  };
  handles.reset = function () {
    started.delete(this);
    reset.call(this);
  };

  /** Inflates the dictionary ahead of the data, which can then refer back to it. */
  function remember(handle: Handle, dictionary: Uint8Array): void {
    const packed = zlib.deflateRawSync(dictionary, { level: 0, finishFlush: Z_SYNC_FLUSH });
    const unused = new Uint8Array(dictionary.length + 1);
    writeSync.call(handle, Z_SYNC_FLUSH, packed, 0, packed.length, unused, 0, unused.length, new Uint32Array(2));
  }

  /** Turns the last two of six bytes, a plain header, into one that names the dictionary by its checksum (RFC 1950). */
  function nameInHeader(header: Uint8Array, dictionary: Uint8Array): void {
    const [method, flags] = [header[4], (header[5] & 0xc0) | 0x20];
    header.set([method, flags + 31 - ((method * 256 + flags) % 31)]);
    header.set(zlib.deflateSync(dictionary, { level: 0 }).subarray(-4), 2);
  }

  const withDictionary = (plain: Write): Write =>
    function (flush, input, from, size, output, at, room, state) {
      const dictionary = dictionaries.get(this);
      if (dictionary && !started.has(this)) {
        started.add(this);
        if (modeOf(this) === INFLATERAW) remember(this, dictionary);
        if (modeOf(this) === DEFLATE && room >= 6) {
          writeSync.call(this, flush, input, from, size, output, at + 4, room - 4, state);
          return nameInHeader(output.subarray(at), dictionary);
        }
      }
      plain.call(this, flush, input, from, size, output, at, room, state);
    };
  handles.write = withDictionary(write);
  handles.writeSync = withDictionary(writeSync);
}

mendBrotli(handlesOf(zlib.createBrotliDecompress()));
mendDictionaries(handlesOf(zlib.createInflate()));

export default zlib;

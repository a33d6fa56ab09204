// @engine embedded
// @module node:stream
import Stream from 'readable-stream/lib/stream.js';
import { link } from '../runtime';

type Adapters = typeof import('./stream-adapters');

function adapter(name: keyof Adapters): (...args: unknown[]) => unknown {
  return (...args) => Reflect.apply(link<Adapters>('node/stream-adapters')[name], undefined, args);
}

// The package leaves out the bridges to web streams, and has an older Node's buffer size.
Object.assign(Stream.Readable, { toWeb: adapter('readableToWeb'), fromWeb: adapter('readableFromWeb') });
Object.assign(Stream.Writable, { toWeb: adapter('writableToWeb'), fromWeb: adapter('writableFromWeb') });
Object.assign(Stream.Duplex, { toWeb: adapter('duplexToWeb'), fromWeb: adapter('duplexFromWeb') });
Object.assign(Stream, { duplexPair: adapter('duplexPair') });
Stream.setDefaultHighWaterMark(false, 64 * 1024);

export default Stream;

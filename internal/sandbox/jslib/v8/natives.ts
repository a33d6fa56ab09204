// What the shared parts of the library ask of the Go package `native`, which a worker on V8 does not contain.
import { core } from './deno';
import { ownCrypto, ownModule } from './globals';

const buffers = (): typeof Buffer => ownModule<typeof import('node:buffer')>('node:buffer').Buffer;
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
const mostRandomBytes = 65536;

/** Node's matcher keeps a wildcard from a name that starts with a dot, and the embedded engine's does not. */
const undotted = (text: string): string => text.replaceAll('.', '\ue000');

type Native = (...args: never[]) => unknown;
/** Has the host run a function of that package. */
type AskHost = (name: string, args: unknown[]) => [value: unknown, bytes: Uint8Array];

export function nativeFunctions(askHost: AskHost): (name: string) => Native {
  const own: Record<string, Native> = {
    'text.encode': core.encode,
    'text.decode': (_utf8: string, bytes: Uint8Array) => [decoder.decode(bytes)],
    'buffer.encode': (text: string, encoding: BufferEncoding) => new Uint8Array(buffers().from(text, encoding)),
    'buffer.decode': (bytes: Uint8Array, encoding: BufferEncoding, start: number, end: number) =>
      buffers().from(bytes.buffer, bytes.byteOffset, bytes.length).toString(encoding, start, end),
    'glob.match': (pattern: string, name: string) =>
      ownModule<typeof import('node:path')>('node:path').posix.matchesGlob(undotted(name), undotted(pattern)),
    'crypto.fill'(view: ArrayBufferView, key?: string) {
      const target = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
      // A recording replays on either engine only if both draw the same bytes from its seed.
      if (key !== undefined) return target.set(askHost('crypto.seeded', [key, target.length])[1]);
      for (let at = 0; at < target.length; at += mostRandomBytes) {
        ownCrypto.getRandomValues(target.subarray(at, at + mostRandomBytes) as Uint8Array<ArrayBuffer>);
      }
    },
  };
  return (name) => own[name] ?? ((...args) => askHost(name, args)[0]);
}

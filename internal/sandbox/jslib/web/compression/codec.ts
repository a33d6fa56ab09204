import { native } from '../../runtime';
import type { Bytes } from '../idl/conventions';
import { ownedBy, release } from '../idl/handles';

export type Format = 'gzip' | 'deflate' | 'deflate-raw' | 'brotli' | 'unzip';

/** With `lenient`, input that stops short counts as complete. */
export type Codec = [format: Format, expands: boolean, level: number, dictionary?: Bytes, lenient?: boolean];

const open = native<(...codec: Codec) => number>('zlib.open');
const write =
  native<(handle: number, input: Uint8Array | undefined, flush: boolean, last: boolean) => void>('zlib.write');
const read = native<(handle: number) => Bytes | undefined>('zlib.read');

/** Compresses or expands piece by piece. Output is made only as it is read, so a bomb cannot outrun its reader. */
export class CodecStream {
  readonly #handle: number;
  /** The engine does not see Go's memory. This weight makes it collect abandoned streams in time. */
  protected ballast: ArrayBuffer | undefined = new ArrayBuffer(256 << 10);

  constructor(codec: Codec) {
    this.#handle = ownedBy(this, open(...codec));
  }

  write(input: Uint8Array | undefined, then?: 'flush' | 'end'): void {
    write(this.#handle, input, then === 'flush', then === 'end');
  }

  /** Returns nothing once the input so far is used up. */
  read(): Bytes | undefined {
    return read(this.#handle);
  }

  close(): void {
    release(this.#handle);
    this.ballast = undefined;
  }
}

// @engine embedded
// @module node:string_decoder
import { encodingOf } from './buffer';
import { invalidType } from './misuse';

interface Decoder {
  encoding: BufferEncoding;
  /** The start of a character whose other bytes have not come yet. */
  pending: Buffer | undefined;
  write(chunk: string | ArrayBufferView): string;
}

function unfinishedUtf8(bytes: Buffer): number {
  for (let count = 1; count <= 3 && count <= bytes.length; count++) {
    const byte = bytes[bytes.length - count];
    if (byte < 0x80 || byte >= 0xf8) break;
    // A leading byte has as many ones at its top as its character has bytes.
    if (byte >= 0xc0) return Math.clz32(~byte << 24) > count ? count : 0;
  }
  return 0;
}

/** How many bytes at the end cannot be decoded until more come. */
function unfinished(bytes: Buffer, encoding: string): number {
  if (encoding === 'utf8') return unfinishedUtf8(bytes);
  if (encoding.startsWith('base64')) return bytes.length % 3;
  if (encoding !== 'utf16le') return 0;
  const odd = bytes.length % 2;
  return (bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? odd + 2 : odd;
}

/** A function and not a class, for iconv-lite inherits with `StringDecoder.call(this)`. */
function StringDecoder(this: Decoder, encoding?: string): void {
  this.encoding = encodingOf(encoding || undefined) as BufferEncoding;
}

Object.assign(StringDecoder.prototype, {
  write(this: Decoder, chunk: string | ArrayBufferView): string {
    if (typeof chunk === 'string') return chunk;
    if (!ArrayBuffer.isView(chunk)) {
      throw invalidType('buf', 'an instance of Buffer, TypedArray, or DataView', chunk);
    }
    const fresh = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    const bytes = this.pending ? Buffer.concat([this.pending, fresh]) : fresh;
    const whole = bytes.length - unfinished(bytes, this.encoding);
    this.pending = whole < bytes.length ? Buffer.from(bytes.subarray(whole)) : undefined;
    return bytes.toString(this.encoding, 0, whole);
  },
  end(this: Decoder, chunk?: string | ArrayBufferView): string {
    const text = chunk === undefined ? '' : this.write(chunk);
    const rest = this.pending?.toString(this.encoding) ?? '';
    this.pending = undefined;
    return text + rest;
  },
});

export default { StringDecoder };

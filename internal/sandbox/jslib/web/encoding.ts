// @engine embedded
// @globals TextEncoder TextDecoder TextEncoderStream TextDecoderStream atob btoa

import { coded, invalidType } from '../node/misuse';
import { native } from '../runtime';
import { type Bytes, bytesOf, defineInterfaces, joinBytes, needArguments, wellFormed } from './idl/conventions';

const encode = native<(text: string) => Bytes>('text.encode');
const encodeInto = native<(text: string, target: Uint8Array) => [read: number, written: number]>('text.encodeInto');
const encodingOf = native<(label: string) => string | null>('text.encoding');
const decode =
  native<(encoding: string, bytes: Bytes, last: boolean, fatal: boolean) => [text: string, used: number]>(
    'text.decode',
  );
const fromBase64 = native<(text: string) => string>('text.atob');
const toBase64 = native<(text: string) => string>('text.btoa');

export class TextEncoder {
  get encoding(): string {
    return 'utf-8';
  }

  encode(text: unknown = ''): Bytes {
    return encode(wellFormed(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    if (typeof text !== 'string') throw invalidType('src', 'of type string', text);
    if (!(target instanceof Uint8Array)) throw invalidType('dest', 'an instance of Uint8Array', target);
    const [read, written] = encodeInto(text.slice(0, target.length + 1).toWellFormed(), target);
    return { read, written };
  }
}

const noBytes = new Uint8Array();

export class TextDecoder {
  readonly #encoding: string;
  readonly #fatal: boolean;
  readonly #ignoreBOM: boolean;
  /** The start of a character whose end has not come yet. */
  #pending = noBytes;
  #begun = false;

  constructor(label: unknown = 'utf-8', options?: TextDecoderOptions) {
    const encoding = label === 'utf-8' ? label : encodingOf(`${label}`);
    if (!encoding) throw coded(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', `The "${label}" encoding is not supported`);
    this.#encoding = encoding;
    this.#fatal = !!options?.fatal;
    this.#ignoreBOM = !!options?.ignoreBOM;
  }

  get encoding(): string {
    return this.#encoding;
  }
  get fatal(): boolean {
    return this.#fatal;
  }
  get ignoreBOM(): boolean {
    return this.#ignoreBOM;
  }

  decode(input: unknown = noBytes, options?: TextDecodeOptions): string {
    const given = bytesOf('input', input);
    const bytes = this.#pending.length === 0 ? given : joinBytes([this.#pending, given]);
    const begun = this.#begun;
    this.#pending = noBytes;
    this.#begun = false;
    const [text, used] = decode(this.#encoding, bytes, !options?.stream, this.#fatal);
    if (options?.stream) {
      this.#pending = bytes.slice(used);
      this.#begun = begun || text !== '';
    }
    const marked = !begun && !this.#ignoreBOM && text[0] === '\ufeff' && this.#encoding.startsWith('utf-');
    return marked ? text.slice(1) : text;
  }
}

/** A stream that turns each chunk into at most one, and passes on none that is empty. */
class TextStream<Out extends { length: number }> {
  readonly #stream: TransformStream<unknown, Out>;

  constructor(convert: (chunk: unknown) => Out, finish: () => Out) {
    const pass = (chunk: Out, controller: TransformStreamDefaultController<Out>): void => {
      if (chunk.length > 0) controller.enqueue(chunk);
    };
    this.#stream = new TransformStream({
      transform: (chunk, controller) => pass(convert(chunk), controller),
      flush: (controller) => pass(finish(), controller),
    });
  }

  get readable(): ReadableStream<Out> {
    return this.#stream.readable;
  }
  get writable(): WritableStream {
    return this.#stream.writable;
  }
}

export class TextEncoderStream extends TextStream<Bytes> {
  constructor() {
    let halfPair = '';
    const convert = (chunk: unknown): Bytes => {
      const text = `${halfPair}${chunk}`;
      halfPair = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.slice(-1) : '';
      return encode(text.slice(0, text.length - halfPair.length).toWellFormed());
    };
    super(convert, () => encode(halfPair.toWellFormed()));
  }

  get encoding(): string {
    return 'utf-8';
  }
}

export class TextDecoderStream extends TextStream<string> {
  readonly #decoder: TextDecoder;

  constructor(label?: unknown, options?: TextDecoderOptions) {
    const decoder = new TextDecoder(label, options);
    super(
      (chunk) => decoder.decode(chunk ?? null, { stream: true }),
      () => decoder.decode(),
    );
    this.#decoder = decoder;
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }
  get fatal(): boolean {
    return this.#decoder.fatal;
  }
  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }
}

function convertBase64(convert: (text: string) => string, args: unknown[]): string {
  needArguments(args, 'input');
  const text = `${args[0]}`;
  try {
    return convert(text);
  } catch (error) {
    throw new DOMException((error as Error).message, 'InvalidCharacterError');
  }
}

export const atob = (...args: [text: string]): string => convertBase64(fromBase64, args);
export const btoa = (...args: [text: string]): string => convertBase64(toBase64, args);

defineInterfaces({ TextEncoder, TextDecoder, TextEncoderStream, TextDecoderStream });

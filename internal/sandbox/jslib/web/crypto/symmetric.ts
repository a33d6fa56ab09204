// Go's hashes, key derivation and ciphers, for Web Crypto and node:crypto alike. A string stands for its UTF-8.
import { native } from '../../runtime';
import type { Bytes } from '../idl/conventions';

export type Data = string | ArrayBuffer | ArrayBufferView;

/** With a key, it is an HMAC. */
export const digest = native<(hash: string, key: Data | undefined, data: Data) => Bytes>('crypto.digest');

/** Takes the same time wherever the two differ. */
export const sameBytes = native<(a: Data, b: Data) => boolean>('crypto.equal');

export const pbkdf2 =
  native<(hash: string, password: Data, salt: Data, iterations: number, length: number) => Bytes>('crypto.pbkdf2');

export const hkdf = native<(hash: string, key: Data, salt: Data, info: Data, length: number) => Bytes>('crypto.hkdf');

export const startCipher =
  native<(name: string, decrypt: boolean, key: Data, iv: Data, counterBits: number) => number>('crypto.cipherStart');

export const updateCipher = native<(handle: number, data: Data, padded: boolean) => Bytes>('crypto.cipherUpdate');

/** Releases the handle. Checking the tag is left to the caller. */
export const endCipher =
  native<(handle: number, padded: boolean, additional?: Data) => [output: Bytes, tag: Bytes]>('crypto.cipherEnd');

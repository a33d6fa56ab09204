import type { ScryptOptions } from 'node:crypto';
import { native } from '../../runtime';
import { type Data, hkdf, pbkdf2 } from '../../web/crypto/symmetric';
import { type Bytes, checkInteger } from '../../web/idl/conventions';
import { checkType } from '../misuse';
import { bufferOf, dataOf, secretOf } from './data';

const scrypt = native<(password: Data, salt: Data, ...numbers: number[]) => Bytes>('crypto.scrypt');

export function pbkdf2Sync(password: unknown, salt: unknown, iterations: number, length: number, hash: string): Buffer {
  checkType(hash, 'digest', 'string');
  checkInteger('iterations', iterations, 1);
  checkInteger('keylen', length, 0);
  return bufferOf(pbkdf2(hash, dataOf('password', password), dataOf('salt', salt), iterations, length));
}

export function hkdfSync(hash: string, key: unknown, salt: unknown, info: unknown, length: number): ArrayBuffer {
  checkType(hash, 'digest', 'string');
  checkInteger('length', length, 0);
  return hkdf(hash, secretOf('ikm', key), dataOf('salt', salt), dataOf('info', info), length).buffer;
}

export function scryptSync(password: unknown, salt: unknown, length: number, options: ScryptOptions = {}): Buffer {
  const numbers = [
    checkInteger('N', options.N || options.cost || 16384, 1),
    checkInteger('r', options.r || options.blockSize || 8, 1),
    checkInteger('p', options.p || options.parallelization || 1, 1),
    checkInteger('keylen', length, 0),
    checkInteger('maxmem', options.maxmem || 32 << 20, 0, Number.MAX_SAFE_INTEGER),
  ];
  return bufferOf(scrypt(dataOf('password', password), dataOf('salt', salt), ...numbers));
}

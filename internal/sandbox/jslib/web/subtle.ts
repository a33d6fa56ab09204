// @engine embedded
// @globals SubtleCrypto CryptoKey
import { algorithms, failure, hashName, paramsOf, unrecognized } from './crypto/algorithms';
import { exportAs, generate, importAs, keyFrom, secretBits } from './crypto/formats';
import { CryptoKey, materialOf } from './crypto/key';
import { digest } from './crypto/symmetric';
import { type Bytes, bytesOf, defineInterfaces } from './idl/conventions';

export { CryptoKey, keyFrom, materialOf, paramsOf };

type Operation = 'encrypt' | 'decrypt' | 'sign' | 'verify' | 'derive';

/** Go's failures become Web Crypto's one kind of failure. */
function attempt<T>(work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    if (cause instanceof DOMException || /^ERR_(INVALID_ARG|MISSING)/.test(code)) throw cause;
    if (code === 'ERR_NOT_SUPPORTED') throw failure('NotSupported', message);
    throw Object.assign(failure('Operation', 'The operation failed for an operation-specific reason'), { cause });
  }
}

function perform<T = Bytes>(
  operation: Operation,
  usage: KeyUsage,
  given: unknown,
  key: CryptoKey,
  ...rest: unknown[]
): T {
  const params = paramsOf(given);
  const run = algorithms[params.name][operation];
  if (run === undefined) throw unrecognized();
  materialOf(key);
  if (key.algorithm.name !== params.name || !key.usages.includes(usage)) {
    throw failure('InvalidAccess', 'The requested operation is not valid for the provided key');
  }
  return attempt(() => Reflect.apply(run, undefined, [params, key, ...rest]));
}

type Wanted = [algorithm: unknown, extractable: boolean, usages: KeyUsage[]];

export class SubtleCrypto {
  async digest(algorithm: unknown, data: unknown): Promise<ArrayBuffer> {
    return digest(hashName(algorithm), undefined, bytesOf('data', data)).buffer;
  }

  async encrypt(algorithm: unknown, key: CryptoKey, data: unknown): Promise<ArrayBuffer> {
    return perform('encrypt', 'encrypt', algorithm, key, bytesOf('data', data)).buffer;
  }

  async decrypt(algorithm: unknown, key: CryptoKey, data: unknown): Promise<ArrayBuffer> {
    return perform('decrypt', 'decrypt', algorithm, key, bytesOf('data', data)).buffer;
  }

  async sign(algorithm: unknown, key: CryptoKey, data: unknown): Promise<ArrayBuffer> {
    return perform('sign', 'sign', algorithm, key, bytesOf('data', data)).buffer;
  }

  async verify(algorithm: unknown, key: CryptoKey, signature: unknown, data: unknown): Promise<boolean> {
    return perform<boolean>('verify', 'verify', algorithm, key, bytesOf('data', data), bytesOf('signature', signature));
  }

  async deriveBits(algorithm: unknown, key: CryptoKey, length: number | null = null): Promise<ArrayBuffer> {
    return perform('derive', 'deriveBits', algorithm, key, length).buffer;
  }

  async deriveKey(algorithm: unknown, key: CryptoKey, ...[derived, extractable, usages]: Wanted): Promise<CryptoKey> {
    const params = paramsOf(derived);
    const secret = perform('derive', 'deriveKey', algorithm, key, secretBits(params));
    return importAs('raw', secret, params, extractable, usages);
  }

  async generateKey(...[algorithm, extractable, usages]: Wanted): Promise<object> {
    return attempt(() => generate(paramsOf(algorithm), extractable, [...usages]));
  }

  async importKey(format: string, data: unknown, ...[algorithm, extractable, usages]: Wanted): Promise<CryptoKey> {
    return importAs(format, data, paramsOf(algorithm), extractable, [...usages]);
  }

  async exportKey(format: string, key: CryptoKey): Promise<ArrayBuffer | JsonWebKey> {
    const exported = exportAs(format, key);
    return exported instanceof Uint8Array ? exported.buffer : exported;
  }

  async wrapKey(format: string, key: CryptoKey, wrappingKey: CryptoKey, algorithm: unknown): Promise<ArrayBuffer> {
    let data = exportAs(format, key);
    if (!(data instanceof Uint8Array)) {
      // AES-KW takes whole words, and JSON may end in spaces.
      const json = JSON.stringify(data);
      const length = paramsOf(algorithm).name === 'AES-KW' ? Math.ceil(json.length / 8) * 8 : 0;
      data = new TextEncoder().encode(json.padEnd(length));
    }
    return perform('encrypt', 'wrapKey', algorithm, wrappingKey, data).buffer;
  }

  async unwrapKey(format: string, wrapped: unknown, key: CryptoKey, algorithm: unknown, ...wanted: Wanted) {
    const data = perform('decrypt', 'unwrapKey', algorithm, key, bytesOf('wrappedKey', wrapped));
    return this.importKey(format, format === 'jwk' ? JSON.parse(new TextDecoder().decode(data)) : data, ...wanted);
  }
}

defineInterfaces({ SubtleCrypto });
export const subtle = new SubtleCrypto();

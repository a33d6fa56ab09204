import { invalidType } from '../../node/misuse';
import { defineInterfaces, illegalConstructor, inspect } from '../idl/conventions';
import type { Material } from './asymmetric';

export interface KeyAlgorithm {
  name: string;
  hash?: { name: string };
  length?: number;
  namedCurve?: string;
  modulusLength?: number;
  publicExponent?: Uint8Array;
}

interface KeyState {
  material: Material;
  algorithm: KeyAlgorithm;
  extractable: boolean;
  usages: KeyUsage[];
}

const permit = Symbol('permit');

export let materialOf: (key: unknown) => Material;

export class CryptoKey {
  readonly #state: KeyState;

  static {
    materialOf = (key) => {
      if (!(key instanceof CryptoKey)) throw invalidType('key', 'an instance of CryptoKey', key);
      return key.#state.material;
    };
  }

  constructor(key: symbol, state: KeyState) {
    if (key !== permit) throw illegalConstructor();
    this.#state = state;
  }

  get type(): KeyType {
    return this.#state.material.type;
  }
  get extractable(): boolean {
    return this.#state.extractable;
  }
  get algorithm(): KeyAlgorithm {
    return this.#state.algorithm;
  }
  get usages(): KeyUsage[] {
    return this.#state.usages;
  }

  [inspect](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    const { type, extractable, algorithm, usages } = this;
    return `CryptoKey ${show({ type, extractable, algorithm, usages }, options)}`;
  }
}

export const newKey = (state: KeyState): CryptoKey => new CryptoKey(permit, state);

defineInterfaces({ CryptoKey });

import { invalidType } from '../../node/misuse';
import { timers } from '../../runtime';
import { checkInteger, defineInterfaces, illegalConstructor, inspect } from '../idl/conventions';
import { DOMException } from './exception';
import { defineHandler } from './handler';
import { EventTarget, listenersChanged, listenersOf, trustedEvent } from './target';

const permit = Symbol('permit');
let abort: (signal: AbortSignal, reason: unknown) => void;

/** The signals of `any` that follow one source. It keeps alive only those that somebody listens to. */
type Followers = Map<WeakRef<AbortSignal>, AbortSignal | undefined>;
type Following = { self: WeakRef<AbortSignal>; sources: Followers[] };

function unfollow({ self, sources }: Following): void {
  for (const followers of sources) followers.delete(self);
}

const abandoned = new FinalizationRegistry(unfollow);

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason: unknown;
  #followers: Followers | undefined;
  #following: Following | undefined;

  static {
    abort = (signal, reason = new DOMException('This operation was aborted', 'AbortError')) => {
      if (signal.#aborted) return;
      const all = [signal];
      for (const follower of signal.#followers?.keys() ?? []) {
        const alive = follower.deref();
        if (alive !== undefined) all.push(alive);
      }
      for (const each of all) {
        each.#aborted = true;
        each.#reason = reason;
        if (each.#following !== undefined) unfollow(each.#following);
      }
      for (const each of all) each.dispatchEvent(trustedEvent('abort'));
    };
  }

  constructor(key?: symbol) {
    if (key !== permit) throw illegalConstructor();
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(permit);
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    checkInteger('delay', delay, 0, 2 ** 32 - 1);
    const signal = new AbortSignal(permit);
    const expire = (): void =>
      abort(signal, new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
    timers.setTimeout(expire, Math.min(delay, 2 ** 31 - 1)).unref();
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const given = [...signals];
    for (const [i, source] of given.entries()) {
      if (!(source instanceof AbortSignal)) throw invalidType(`signals[${i}]`, 'an instance of AbortSignal', source);
    }
    const early = given.find((source) => source.#aborted);
    if (early !== undefined) return AbortSignal.abort(early.#reason);
    const signal = new AbortSignal(permit);
    const sources = given.flatMap((source) => {
      source.#followers ??= new Map();
      return source.#following?.sources ?? [source.#followers];
    });
    signal.#following = { self: new WeakRef(signal), sources };
    signal[listenersChanged] = signal.#follow;
    signal.#follow();
    abandoned.register(signal, signal.#following);
    return signal;
  }

  #follow(): void {
    if (this.#aborted || this.#following === undefined) return;
    const kept = listenersOf(this, 'abort').length > 0 ? this : undefined;
    for (const followers of this.#following.sources) followers.set(this.#following.self, kept);
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  [inspect](): string {
    return `AbortSignal { aborted: ${this.#aborted} }`;
  }
}

export class AbortController {
  readonly #signal = new AbortSignal(permit);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }
}

defineHandler(AbortSignal.prototype, 'abort');
defineInterfaces({ AbortSignal, AbortController });

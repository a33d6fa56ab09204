import { AsyncLocalStorage } from 'node:async_hooks';
import { inspect, types } from 'node:util';

export async function asyncPrototypes() {
  const generators = Object.getPrototypeOf(async function* () {}).prototype;
  const AsyncFunction = (async () => {}).constructor;
  async function* count() {
    yield 1;
  }
  async function declared(n) {
    return (await n) + 1;
  }
  class Holder {
    size = 0;
    static async make(n = 2) {
      return await n;
    }
  }
  const arrow = async ({ n }) => await n;
  return [
    generators[Symbol.toStringTag],
    typeof Object.getPrototypeOf(generators)[Symbol.asyncIterator],
    Object.prototype.isPrototypeOf.call(generators, count()),
    await Array.fromAsync(count()),
    await (async function* () {})().next(),
    await new AsyncFunction('n', 'return await n')(4),
    [declared, Holder.make, arrow, () => 1].map((f) => [f instanceof AsyncFunction, types.isAsyncFunction(f)]),
    [await declared(1), await Holder.make(), await arrow({ n: 3 })],
  ];
}

export function bigIntWidths() {
  const values = [0n, 1n, -1n, 255n, -129n, 2n ** 31n, 2n ** 63n, -(2n ** 63n), 2n ** 64n + 5n, -(2n ** 130n) - 7n];
  return [0, 1, 8, 31, 32, 33, 63, 64, 65, 128, 131, 200].map((bits) =>
    values.map((value) => `${BigInt.asUintN(bits, value)} ${BigInt.asIntN(bits, value)}`),
  );
}

export function regExpStatics() {
  /(\d+)-(x)?(\d+)/.test('from 12-34 on');
  /nothing/.test('a miss leaves the record');
  const first = [RegExp.$1, RegExp.$2, RegExp.$3, RegExp.lastMatch, RegExp.leftContext, RegExp["$'"], RegExp.lastParen];
  'a1b2'.replace(/[a-z](\d)/g, '');
  return [first, RegExp.$1];
}

export function thenablesKeepTheirFrame() {
  const storage = new AsyncLocalStorage();
  // biome-ignore lint/suspicious/noThenProperty: a thenable is the subject
  const query = () => ({ then: (resolve) => resolve(storage.getStore()) });
  class Lazy extends Promise {
    // biome-ignore lint/suspicious/noThenProperty: a thenable is the subject
    then(resolve) {
      resolve(storage.getStore());
    }
  }
  return storage.run('kept', () =>
    Promise.all([
      Promise.resolve().then(query),
      Promise.resolve(query()),
      query(),
      (async () => await new Lazy(() => {}))(),
    ]),
  );
}

export function inspectKinds() {
  class Base {}
  class Derived extends Base {}
  const failed = Promise.reject(3);
  failed.catch(() => {});
  return [Base, Derived, Map, function plain() {}, Promise.resolve({ a: 1 }), failed, new Promise(() => {})].map(
    (value) => inspect(value),
  );
}

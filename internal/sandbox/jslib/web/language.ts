// @engine embedded
// @globals Array.fromAsync BigInt.asUintN BigInt.asIntN

/** The engine's own leaves a value alone, whatever its sign, when it already fits in as many words. */
function wrap(bits: number, value: bigint, signed: boolean): bigint {
  const width = Math.trunc(+bits) || 0;
  if (width < 0 || width > Number.MAX_SAFE_INTEGER)
    throw new RangeError('Invalid value: not (convertible to) a safe integer');
  if (typeof value === 'number') throw new TypeError(`Cannot convert ${value} to a BigInt`);
  const whole = BigInt(value);
  if (width === 0) return 0n;
  // A vast width would need a vast mask.
  if (width > 128 && (signed || whole >= 0n) && whole.toString(16).length * 4 < width) return whole;
  const range = 1n << BigInt(width);
  const low = whole & (range - 1n);
  return signed && low >= range >> 1n ? low - range : low;
}

export const BigInt_asUintN = (bits: number, value: bigint): bigint => wrap(bits, value, false);
export const BigInt_asIntN = (bits: number, value: bigint): bigint => wrap(bits, value, true);

type Items = AsyncIterable<unknown> | Iterable<unknown> | ArrayLike<unknown>;

type Mapper = (item: unknown, index: number) => unknown;

function isConstructor(value: unknown): value is new (length?: number) => unknown[] {
  try {
    Reflect.construct(new Proxy(value as ObjectConstructor, { construct: () => ({}) }), []);
    return true;
  } catch {
    return false;
  }
}

async function collect(kind: unknown, items: Items, map?: Mapper, self?: unknown): Promise<unknown[]> {
  if (map !== undefined && typeof map !== 'function') throw new TypeError(`${String(map)} is not a function`);
  const Result = isConstructor(kind) ? kind : Array;
  let result: unknown[];
  let index = 0;
  const add = (value: unknown) =>
    Object.defineProperty(result, index++, { value, writable: true, enumerable: true, configurable: true });
  const asyncWalk = (items as AsyncIterable<unknown>)[Symbol.asyncIterator];
  const walk = asyncWalk ?? (items as Iterable<unknown>)[Symbol.iterator];
  if (walk == null) {
    const list = items as ArrayLike<unknown>;
    const length = Math.max(Math.trunc(+list.length) || 0, 0);
    result = new Result(length);
    while (index < length) {
      const item = await list[index];
      add(map === undefined ? item : await map.call(self, item, index));
    }
  } else {
    const source = {
      [asyncWalk == null ? Symbol.iterator : Symbol.asyncIterator]: () => Reflect.apply(walk, items, []),
    };
    result = new Result();
    for await (const item of source as unknown as AsyncIterable<unknown>) {
      add(map === undefined ? item : await map.call(self, item, index));
    }
  }
  result.length = index;
  return result;
}

export const { fromAsync: Array_fromAsync } = {
  fromAsync(this: unknown, items: Items, ...rest: [map?: Mapper, self?: unknown]): Promise<unknown[]> {
    return collect(this, items, rest[0], rest[1]);
  },
};

/** V8's description of each frame, for `Error.prepareStackTrace`, as far as the engine's lines tell it. */
export function callSites(frames: string[]): NodeJS.CallSite[] {
  return frames.map((frame) => {
    const [, name, file, line, column] = /^ {4}at (.*?) \((.*?)(?::(\d+):(\d+))?\)$/.exec(frame) ?? [];
    const isNative = file === 'native';
    const answers = {
      getFunctionName: name === '<anonymous>' ? null : (name ?? null),
      getFileName: isNative ? null : (file ?? null),
      getScriptNameOrSourceURL: isNative ? null : (file ?? null),
      getLineNumber: Number(line) || null,
      getColumnNumber: Number(column) || null,
      getThis: undefined,
      getFunction: undefined,
      getEvalOrigin: undefined,
      getTypeName: null,
      getMethodName: null,
      getPromiseIndex: null,
      isNative,
      isToplevel: true,
      isEval: false,
      isConstructor: false,
      isAsync: false,
      isPromiseAll: false,
      toString: frame.slice('    at '.length),
    };
    const site: object = Object.fromEntries(Object.entries(answers).map(([method, answer]) => [method, () => answer]));
    return site as NodeJS.CallSite;
  });
}

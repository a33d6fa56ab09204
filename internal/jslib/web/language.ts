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

export async function Array_fromAsync(
  this: unknown,
  items: Items,
  map?: (item: unknown, index: number) => unknown,
  self?: unknown,
): Promise<unknown[]> {
  if (map !== undefined && typeof map !== 'function') throw new TypeError(`${String(map)} is not a function`);
  const iterable = Symbol.asyncIterator in Object(items) || Symbol.iterator in Object(items);
  const result: unknown[] = Array.of.call(this);
  let index = 0;
  for await (const item of iterable ? (items as AsyncIterable<unknown>) : Array.from(items as ArrayLike<unknown>)) {
    result[index] = map === undefined ? item : await map.call(self, item, index);
    index++;
  }
  result.length = index;
  return result;
}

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

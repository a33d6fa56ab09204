export function kinds() {
  const buffer = Uint8Array.of(1, 2, 3, 4).buffer;
  const list = Object.assign([1], { 3: 4, extra: true });
  const error = new RangeError('far', { cause: { why: 1 } });
  const instance = new (class Point {
    x = 1;
  })();
  const given = { list, error, instance, views: [new Uint16Array(buffer, 2), new DataView(buffer)], pattern: /a/gi };
  given.map = new Map([[given, new Set([list, 1n])]]);
  const copy = structuredClone(given);
  return [
    [Object.keys(copy.list), copy.list.length, `${copy.pattern}`, copy.instance.constructor.name, copy.instance.x],
    [copy.error instanceof RangeError, copy.error.message, copy.error.cause, copy.error.stack === error.stack],
    [[...copy.views[0]], copy.views[0].buffer === copy.views[1].buffer, copy.views[0].buffer === buffer],
    copy.map.get(copy).has(copy.list),
    structuredClone(Buffer.from('a')).constructor.name,
    typeof structuredClone(Object('a')),
    Object.keys(structuredClone(JSON.parse('{"__proto__": {"a": 1}}'))),
  ];
}

export function transfer() {
  const buffer = new ArrayBuffer(8);
  return [structuredClone(buffer, { transfer: [buffer] }).byteLength, buffer.byteLength];
}

export const refused = () =>
  [() => {}, Symbol('s'), Promise.resolve(), new WeakMap(), [].values()].map((value) => {
    try {
      return structuredClone({ value });
    } catch (error) {
      return [error.name, error.code];
    }
  });

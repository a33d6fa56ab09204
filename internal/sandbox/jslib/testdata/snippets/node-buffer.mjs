import buffer from 'node:buffer';
import { StringDecoder } from 'node:string_decoder';

const outcome = (action) => {
  try {
    return action() ?? null;
  } catch ({ name, code, message }) {
    return `${name} ${code}: ${message}`;
  }
};

const encodings = ['utf8', 'UTF-16LE', 'latin1', 'ascii', 'hex', 'base64', 'base64url'];
const hex = (bytes) => bytes.toString('hex');
const units = (text) =>
  text
    .split('')
    .map((unit) => unit.charCodeAt(0).toString(16))
    .join(' ');
const sample = () => Buffer.from('abcabc€');

export const encoding = () =>
  ['', 'plain', 'ÿ€😀', 'a\ud800b', 'a\0b'].map((text) =>
    ['utf8', 'ucs2', 'binary', 'ascii'].map((name) => [hex(Buffer.from(text, name)), Buffer.byteLength(text, name)]),
  );
export const looseBase64 = () =>
  ['YQ==', 'YQ', 'Y', 'YW Jj\nZA', '-_-_', '+/+/', 'YQ==YQ==', 'Y*Q', 'YR=='].map((text) => [
    hex(Buffer.from(text, 'base64')),
    Buffer.byteLength(text, 'base64'),
  ]);
export const looseHex = () => ['0aFf', 'abc', 'abzzcd', 'z'].map((text) => hex(Buffer.from(text, 'hex')));
export const decoding = () =>
  ['', '00ff80', 'efbbbf41', 'f09f98', 'e28241', 'eda080', 'c080', '3dd800de', '00d84100ff'].map((bytes) =>
    encodings.map((name) => units(Buffer.from(bytes, 'hex').toString(name))),
  );
export const ranges = () =>
  [[1, 3], [-1, 2], [4], [3, 1], [0, 99], ['1', null], [Infinity]].map((range) =>
    sample().toString('latin1', ...range),
  );

export function sources() {
  const memory = new Uint8Array([1, 2, 3, 4]).buffer;
  const view = Buffer.from(memory, 1, 2);
  view[0] = 9;
  const made = [
    view,
    Buffer.from(memory),
    Buffer.from([257, -1, '3']),
    Buffer.from(new Uint16Array([258])),
    Buffer.from(sample().toJSON()),
    Buffer.from(Object('a')),
    Buffer.of(1),
    Buffer.copyBytesFrom(new Uint16Array([1, 2]), 1),
  ];
  return made.map(hex);
}

export function identity() {
  const bytes = sample();
  bytes.slice(1, 2)[0] = 0;
  return [
    hex(bytes),
    Buffer.isBuffer(bytes.subarray(1)),
    Buffer.isBuffer(bytes.map((n) => n)),
    bytes instanceof Uint8Array,
    bytes.constructor === Buffer,
    Buffer.isBuffer(new Uint8Array(1)),
    Buffer.isEncoding('UTF8'),
    Buffer.isEncoding(''),
    JSON.stringify(Buffer.from('a')),
    `${Buffer.from('a')}`,
    buffer.Buffer === Buffer,
    buffer.Blob === Blob,
  ];
}

export const writing = () =>
  [['a€b'], ['€€'], ['abc', 2], ['abc', 1, 1], ['ffee', 'hex'], ['ffee', 3, 'hex'], ['abc', 1, 3, 'utf16le']].map(
    (args) => {
      const bytes = Buffer.alloc(4);
      return [bytes.write(...args), hex(bytes)];
    },
  );
export const filling = () =>
  [['ab'], ['€', 1], [257, 1, 3], ['0102', 'hex'], [Buffer.from([1, 2, 3]), 1], [''], [true]].map((args) =>
    hex(Buffer.alloc(5, 7).fill(...args)),
  );
export const searching = () =>
  [
    ['bc'],
    ['bc', 2],
    ['bc', -5],
    ['bc', -99],
    ['x'],
    [''],
    ['', 99],
    [98],
    [98 + 256, 2],
    ['6263', 'hex'],
    [Buffer.from('€')],
    ['a', null],
  ].map((args) => [sample().indexOf(...args), sample().lastIndexOf(...args), sample().includes(...args)]);
export const copying = () =>
  [[], [1], [0, 7], [2, 1, 2], [9]].map((args) => {
    const target = Buffer.alloc(3);
    return [sample().copy(target, ...args), hex(target)];
  });
export const joining = () =>
  [undefined, 2, 12].map((length) => hex(Buffer.concat([sample(), new Uint8Array([1])], length)));
export const comparing = () => [
  Buffer.compare(sample(), Buffer.from('b')),
  sample().compare(sample(), 0, 3, 3, 6),
  sample().equals(sample()),
  Buffer.alloc(0).equals(Buffer.alloc(0)),
];
export const swapping = () =>
  ['swap16', 'swap32', 'swap64'].map((name) => hex(Buffer.from('0102030405060708', 'hex')[name]()));
export const validity = () =>
  ['41', 'c3a9', 'ff'].map((bytes) => [
    buffer.isUtf8(Buffer.from(bytes, 'hex')),
    buffer.isAscii(Buffer.from(bytes, 'hex')),
  ]);
export const transcoding = () =>
  ['latin1', 'ascii', 'utf16le'].map((name) => hex(buffer.transcode(Buffer.from('é€'), 'utf8', name)));

export function numbers() {
  const source = Buffer.from('00f1e2d3c4b5a69788', 'hex');
  const names = Object.keys(Buffer.prototype)
    .filter((name) => name.startsWith('read'))
    .sort();
  return names.map((name) => {
    const value = source[name](1, 5);
    const target = Buffer.alloc(9);
    return [name, String(value), target[name.replace('read', 'write')](value, 1, 5), hex(target)];
  });
}

export const misuse = () =>
  [
    () => Buffer.from(1),
    () => Buffer.from(undefined),
    () => Buffer.from('a', 'nope'),
    () => Buffer.from(new ArrayBuffer(1), 2),
    () => Buffer.concat(['a']),
    () => Buffer.byteLength(1),
    () => Buffer.alloc('1'),
    () => sample().readUInt32LE(6),
    () => Buffer.alloc(1).readInt16BE(),
    () => sample().readUInt8(0.5),
    () => sample().writeUInt8(256),
    () => sample().writeInt16LE(-40000),
    () => sample().writeBigUInt64BE(-1n),
    () => sample().writeIntLE(2 ** 47, 0, 6),
    () => sample().swap16(),
    () => sample().equals('a'),
    () => sample().write('a', 10),
    () => sample().fill('zz', 'hex'),
    () => sample().indexOf({}),
  ].map(outcome);

export const decoderByteByByte = () =>
  encodings.map((name) => {
    const decoder = new StringDecoder(name);
    const bytes = Buffer.from('aé€😀😀', name === 'UTF-16LE' ? name : 'utf8').subarray(0, -2);
    return [decoder.encoding, units([...bytes].map((byte) => decoder.write(Buffer.of(byte))).join('') + decoder.end())];
  });

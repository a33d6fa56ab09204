const thrown = (action) => {
  try {
    return action();
  } catch (error) {
    return [error.name, error.code, error.message];
  }
};
const bytes = (hex) => Buffer.from(hex, 'hex');

export function encoding() {
  const into = [0, 1, 3, 5, 7, 20].map((size) => new TextEncoder().encodeInto('aé😀\ud800', new Uint8Array(size)));
  return [['', undefined, null, 'a\0é😀\udc00'].map((text) => [...new TextEncoder().encode(text)]), into];
}

const samples = [
  ['utf-8', 'efbbbf61c3a9f09f9880efbbbf'],
  ['utf8', '61ffe282f09f41eda080c0'],
  ['utf-16le', 'fffe61003dd800de3dd8'],
  ['utf-16be', 'feff0061d83dde00'],
  ['latin1', '61e9ff'],
  ['windows-1251', 'cff0e8'],
  ['Shift_JIS', '93fa967b'],
  ['gbk', 'd6d0cec4'],
  ['euc-kr', 'c7d1b1db'],
  ['big5', 'a4a4a4e5'],
  ['iso-2022-jp', '1b2442467c4b5c1b2842611b2442467c1b2842'],
];

export const decoding = () =>
  samples.map(([label, hex]) => {
    const decoder = new TextDecoder(label);
    const byByte = [...bytes(hex)].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true }));
    return [decoder.encoding, byByte.join('') + decoder.decode(), decoder.decode(bytes(hex))];
  });

export const options = () => [
  new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes('efbbbf61')),
  ...['efbfbd', 'ff', 'e282'].map((hex) => thrown(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes(hex)))),
  new TextDecoder('utf-8', { fatal: true }).decode(bytes('61e282'), { stream: true }),
  new TextDecoder().decode(new DataView(Uint8Array.of(97, 98, 99).buffer, 1, 1)),
  thrown(() => new TextDecoder('klingon')),
  thrown(() => new TextDecoder().decode('text'))[1],
];

export const base64 = () => [
  ['', 'YQ', 'YQ==', ' Y Q\n==', '/+8=', 'Y', 'YQ=', 'Y-Q_', 'é'].map((text) => thrown(() => atob(text))),
  ['', 'a\0', 'ÿé', '€', null].map((text) => thrown(() => btoa(text))),
];

export async function streams() {
  const encoded = ReadableStream.from(['a\ud83d', '\ude00', '', '\ud83d']).pipeThrough(new TextEncoderStream());
  return Array.fromAsync(encoded.pipeThrough(new TextDecoderStream()));
}

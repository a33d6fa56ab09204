import { coded } from '../misuse';

const aliases = new Map([
  ['utf-8', 'utf8'],
  ['utf-16le', 'utf16le'],
  ['ucs2', 'utf16le'],
  ['ucs-2', 'utf16le'],
  ['binary', 'latin1'],
]);
for (const name of ['utf8', 'utf16le', 'latin1', 'ascii', 'hex', 'base64', 'base64url']) aliases.set(name, name);

/** The proper name of an encoding, if it is one. */
export function findEncoding(name: unknown): string | undefined {
  return aliases.get(name as string) ?? aliases.get(String(name).toLowerCase());
}

export function encodingOf(name: unknown = 'utf8'): string {
  const encoding = findEncoding(name);
  if (encoding === undefined) throw coded(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`);
  return encoding;
}

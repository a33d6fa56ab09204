// The parsers in `util`, which few tools use.
import { checkType } from './misuse';

export { parseArgs } from '@pkgjs/parseargs';

const assignment = /^[ \t]*(?:export[ \t]+)?([^\s=#]+)[ \t]*=[ \t]*(?:(["'`])(.*?)\2|([^#\n]*))/gms;

export function parseEnv(content: string): Record<string, string> {
  checkType(content, 'content', 'string');
  const entries = [...content.replaceAll('\r', '').matchAll(assignment)].map(([, name, quote, quoted, bare]) => [
    name,
    quote === '"' ? quoted.replaceAll('\\n', '\n') : (quoted ?? bare.trim()),
  ]);
  return Object.fromEntries(entries);
}

// The parsers in `util`, which few tools use.
import { parseArgs as parse } from '@pkgjs/parseargs';
import { checkType, coded } from './misuse';

export const parseArgs: typeof parse = (config) => {
  try {
    return parse(config);
  } catch (error) {
    // The package throws plain errors where Node throws type errors.
    const { code = 'ERR_INVALID_ARG_TYPE', message } = error as NodeJS.ErrnoException;
    throw coded(TypeError, code, message);
  }
};

const assignment = /^[ \t]*(?:export[ \t]+)?([^\s=#]+)[ \t]*=[ \t]*(?:(["'`])(.*?)\2|([^#\n]*))/gms;

export function parseEnv(content: string): Record<string, string> {
  checkType(content, 'content', 'string');
  const entries = [...content.replaceAll('\r', '').matchAll(assignment)].map(([, name, quote, quoted, bare]) => [
    name,
    quote === '"' ? quoted.replaceAll('\\n', '\n') : (quoted ?? bare.trim()),
  ]);
  return Object.fromEntries(entries);
}

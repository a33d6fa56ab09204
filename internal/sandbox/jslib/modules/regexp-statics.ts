// @module toolrack:regexp-statics
// Recording each match slows every regular expression, so the bundler links this only for code that reads the record.

/** Gives a realm's RegExp the properties that describe the last match, such as `$1`. */
export default function install(Pattern: RegExpConstructor): void {
  if (Object.hasOwn(Pattern, '$1')) return;
  const original = Pattern.prototype.exec;
  let last = original.call(/(?:)/, '') as RegExpExecArray;
  Pattern.prototype.exec = function exec(this: RegExp, text: string): RegExpExecArray | null {
    const match = original.call(this, text);
    // The caller may change the array that it gets.
    if (match !== null)
      last = Object.assign(match.slice(), { index: match.index, input: match.input }) as RegExpExecArray;
    return match;
  };
  const readers: Record<string, () => string> = {
    'input $_': () => last.input,
    'lastMatch $&': () => last[0],
    'lastParen $+': () => (last.length > 1 ? (last.at(-1) ?? '') : ''),
    'leftContext $`': () => last.input.slice(0, last.index),
    "rightContext $'": () => last.input.slice(last.index + last[0].length),
  };
  for (let group = 1; group <= 9; group++) readers[`$${group}`] = () => last[group] ?? '';
  for (const [names, get] of Object.entries(readers)) {
    for (const name of names.split(' ')) Object.defineProperty(Pattern, name, { get, set() {}, configurable: true });
  }
}

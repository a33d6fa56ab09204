import { pathOf, paths } from '../../node/fs/arguments';
import { native, request, requestSync } from '../../runtime';

interface ScanOptions {
  cwd?: string;
  dot?: boolean;
  absolute?: boolean;
  onlyFiles?: boolean;
}

export class Glob {
  readonly #pattern: string;

  constructor(pattern: string) {
    if (typeof pattern !== 'string') throw new TypeError('Glob.constructor: first argument is not a string');
    this.#pattern = pattern;
  }

  match(name: string): boolean {
    const plain = this.#pattern.replace(/^!+/, '');
    const isNegated = (this.#pattern.length - plain.length) % 2 === 1;
    return native<(pattern: string, name: string) => boolean>('glob.match')(plain, name) !== isNegated;
  }

  #search(given: string | ScanOptions = {}): [args: object, shown: (name: string) => string] {
    const {
      cwd = '.',
      dot,
      absolute,
      onlyFiles = true,
    }: ScanOptions = typeof given === 'string' ? { cwd: given } : given;
    const path = pathOf(cwd || '.', 'cwd');
    const start = this.#pattern.startsWith('./') ? './' : '';
    return [
      { path, pattern: this.#pattern, dot, onlyFiles },
      (name) => (absolute ? paths().resolve(path, name) : start + name),
    ];
  }

  async *scan(options?: string | ScanOptions): AsyncGenerator<string> {
    const [args, shown] = this.#search(options);
    yield* (await request<{ names: string[] }>('file.glob', args)).value.names.map(shown);
  }

  *scanSync(options?: string | ScanOptions): Generator<string> {
    const [args, shown] = this.#search(options);
    yield* requestSync<{ names: string[] }>('file.glob', args).value.names.map(shown);
  }
}

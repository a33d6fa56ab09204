import type { Ran } from '../../node/child-process';
import { currentFrame, link, log, request, runIn } from '../../runtime';
import { BunFile, contentOf, ownBytes } from './file';

const programs = () => link<typeof import('../../node/child-process')>('node/child-process');

interface Settings {
  cwd?: string;
  env?: Record<string, unknown>;
  throws: boolean;
  quiet?: boolean;
}

class ShellOutput {
  constructor(
    readonly stdout: Buffer,
    readonly stderr: Buffer,
    readonly exitCode: number,
  ) {}

  text(encoding?: BufferEncoding): string {
    return this.stdout.toString(encoding);
  }

  json(): unknown {
    return JSON.parse(this.text());
  }

  bytes(): Uint8Array<ArrayBuffer> {
    return ownBytes(this.stdout);
  }

  arrayBuffer(): ArrayBuffer {
    return this.bytes().buffer;
  }

  blob(): Blob {
    return new Blob([this.bytes()]);
  }
}

class ShellError extends Error {
  override name = 'ShellError';

  constructor(output: ShellOutput) {
    super(`Failed with exit code ${output.exitCode}`);
    Object.assign(this, output);
  }
}

const { constructor: _, ...readers } = Object.getOwnPropertyDescriptors(ShellOutput.prototype);
Object.defineProperties(ShellError.prototype, readers);

interface Template {
  script: string;
  values: string[];
  /** What `< ${data}` feeds to the script. */
  input?: unknown;
}

/** Values stay out of the script's text. The host puts them in after parsing it, so none can be taken for syntax. */
function templateOf(strings: TemplateStringsArray, given: unknown[]): Template {
  if (!Array.isArray(strings?.raw)) throw new Error("Please use '$' as a tagged template function: $`cmd arg1 arg2`");
  const template: Template = { script: '', values: [] };
  const mark = (value: unknown): string => {
    if (Array.isArray(value)) return value.map(mark).join(' ');
    const { raw } = Object(value);
    if (typeof raw === 'string') return raw;
    const text = value instanceof BunFile ? value.name : `${value}`;
    if (text.includes('\0')) throw new TypeError('A value in a shell command cannot hold a null byte');
    return `\uE000${template.values.push(text) - 1}\uE001`;
  };
  for (const [i, text] of strings.raw.entries()) {
    template.script += text.replace(/\\(`|\$(?=\{))/g, '$1');
    if (i === given.length) break;
    const value = given[i];
    const isData =
      ArrayBuffer.isView(value) || value instanceof ArrayBuffer || typeof Object(value).arrayBuffer === 'function';
    if (!isData || value instanceof BunFile) {
      template.script += mark(value);
    } else if (/<\s*$/.test(template.script) && template.input === undefined) {
      template.script = template.script.replace(/0?<\s*$/, '');
      template.input = value;
    } else {
      throw new TypeError("In toolrack's sandbox, binary data can only be a command's input, once: cat < data");
    }
  }
  return template;
}

/** Runs when it is first awaited, so that it can be set up before. */
class ShellPromise implements PromiseLike<ShellOutput> {
  readonly #template: Template;
  readonly #settings: Settings;
  /** The engine calls `then` from outside any call when this is the result of another promise. */
  readonly #frame = currentFrame();
  #outcome: Promise<ShellOutput> | undefined;

  constructor(template: Template, settings: Settings) {
    this.#template = template;
    this.#settings = { ...settings };
  }

  #set(change: Partial<Settings>): this {
    if (this.#outcome) throw new Error('Shell is already running');
    Object.assign(this.#settings, change);
    return this;
  }

  async #run(): Promise<ShellOutput> {
    const { input, ...template } = this.#template;
    const job = { ...programs().surroundings(this.#settings), ...template };
    const reply = await request<Ran>('program.run', job, input === undefined ? '' : await contentOf(input));
    if (reply.value.limit) {
      const message = 'The command wrote more than 32 MB. Redirect its output to a file, or read it from Bun.spawn';
      throw Object.assign(new RangeError(message), { code: reply.value.limit });
    }
    const output = new ShellOutput(...programs().outputsOf(reply), reply.value.code ?? 1);
    for (const [level, bytes] of [
      ['info', output.stdout],
      ['error', output.stderr],
    ] as const) {
      if (!this.#settings.quiet && bytes.length > 0) log(level, bytes.toString().trimEnd());
    }
    if (output.exitCode !== 0 && this.#settings.throws) throw new ShellError(output);
    return output;
  }

  cwd(cwd?: string): this {
    return this.#set({ cwd });
  }

  env(env?: Settings['env']): this {
    return this.#set({ env });
  }

  quiet(quiet = true): this {
    return this.#set({ quiet });
  }

  throws(throws: boolean): this {
    return this.#set({ throws });
  }

  nothrow(): this {
    return this.throws(false);
  }

  #read<T>(read: (output: ShellOutput) => T): Promise<T> {
    return (this.#outcome ? this : this.quiet()).then(read);
  }

  text(encoding?: BufferEncoding): Promise<string> {
    return this.#read((output) => output.text(encoding));
  }

  json(): Promise<unknown> {
    return this.#read((output) => output.json());
  }

  bytes(): Promise<Uint8Array> {
    return this.#read((output) => output.bytes());
  }

  arrayBuffer(): Promise<ArrayBuffer> {
    return this.#read((output) => output.arrayBuffer());
  }

  blob(): Promise<Blob> {
    return this.#read((output) => output.blob());
  }

  async *lines(): AsyncGenerator<string> {
    yield* (await this.text()).split(/\r?\n/);
  }

  // biome-ignore lint/suspicious/noThenProperty: it is awaited as a promise is
  then<A = ShellOutput, B = never>(
    fulfilled?: ((output: ShellOutput) => A | PromiseLike<A>) | null,
    rejected?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.#outcome ??= runIn(this.#frame, () => this.#run());
    return this.#outcome.then(fulfilled, rejected);
  }

  catch<B>(rejected: (error: unknown) => B): Promise<ShellOutput | B> {
    return this.then(undefined, rejected);
  }

  finally(settled: () => void): Promise<ShellOutput> {
    return this.then().finally(settled);
  }
}

/** Makes a `$` with defaults of its own. */
function Shell(): object {
  const settings: Settings = { throws: true };
  const tag = (strings: TemplateStringsArray, ...values: unknown[]) =>
    new ShellPromise(templateOf(strings, values), settings);
  const set = (change: Partial<Settings>): object => {
    Object.assign(settings, change);
    return tag;
  };
  return Object.assign(tag, {
    cwd: (cwd?: string) => set({ cwd }),
    env: (env?: Settings['env']) => set({ env }),
    throws: (throws: boolean) => set({ throws }),
    nothrow: () => set({ throws: false }),
    escape: (text: string): string => (/^[\w./:@+,-]+$/.test(text) ? text : `"${text.replace(/["$`\\]/g, '\\$&')}"`),
    Shell,
    ShellError,
    ShellPromise,
  });
}

export const $ = Shell();

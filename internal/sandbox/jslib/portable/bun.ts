// The parts of Bun that tools use most, over Node's own modules. Any other part throws an error that names it.
import { Buffer } from 'node:buffer';
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

class BunFile {
  constructor(readonly name: string | URL) {}
  get size(): number {
    return fs.statSync(this.name, { throwIfNoEntry: false })?.size ?? 0;
  }
  exists = async (): Promise<boolean> => fs.statSync(this.name, { throwIfNoEntry: false })?.isFile() ?? false;
  bytes = async (): Promise<Uint8Array> => new Uint8Array(await fs.promises.readFile(this.name));
  arrayBuffer = async (): Promise<ArrayBufferLike> => (await this.bytes()).buffer;
  text = async (): Promise<string> => new TextDecoder().decode(await this.bytes());
  json = async (): Promise<unknown> => JSON.parse(await this.text());
  write = (data: Data): Promise<number> => write(this, data);
  delete = (): Promise<void> => fs.promises.unlink(this.name);
}

type Data = BunFile | Response | BlobPart;

export const file = (name: string | URL): BunFile => new BunFile(name);

export async function write(to: BunFile | string | URL, data: Data): Promise<number> {
  const name = to instanceof BunFile ? to.name : to;
  const source = data instanceof BunFile || data instanceof Response ? data : new Blob([data]);
  const bytes = new Uint8Array(await source.arrayBuffer());
  await fs.promises.mkdir(typeof name === 'string' ? dirname(name) : new URL('.', name), { recursive: true });
  await fs.promises.writeFile(name, bytes);
  return bytes.length;
}

type ScanOptions = string | { cwd?: string; absolute?: boolean; onlyFiles?: boolean };

export class Glob {
  constructor(readonly pattern: string) {}
  *scanSync(options: ScanOptions = {}): Generator<string> {
    const given = typeof options === 'string' ? { cwd: options } : options;
    const root = fs.realpathSync(given.cwd ?? '.');
    for (const name of fs.globSync(this.pattern, { cwd: root })) {
      const whole = join(root, name);
      if (given.onlyFiles === false || fs.statSync(whole).isFile()) yield given.absolute ? whole : name;
    }
  }
  async *scan(options?: ScanOptions): AsyncGenerator<string> {
    yield* this.scanSync(options);
  }
}

interface Output {
  stdout: Buffer;
  stderr: Buffer;
  exitCode: number;
  text(): string;
  json(): unknown;
}

/** Spells a template for sh. Its values go as arguments, so that none is ever read as a command. */
function scriptOf(strings: TemplateStringsArray, values: unknown[]): [script: string, args: string[]] {
  const args: string[] = [];
  let quote = '';
  const refer = (value: unknown): string => `${quote}"\${${args.push(String(value))}}"${quote}`;
  const parts = strings.raw.map((text, i) => {
    for (let at = 0; at < text.length; at++) {
      if (text[at] === '\\' && quote !== "'") at++;
      else if (text[at] === quote) quote = '';
      else if (quote === '' && `"'`.includes(text[at])) quote = text[at];
    }
    if (i === values.length) return text;
    return text + ((values[i] as { raw?: string } | null)?.raw ?? [values[i]].flat().map(refer).join(' '));
  });
  return [parts.join(''), args];
}

export function $(strings: TemplateStringsArray, ...values: unknown[]): PromiseLike<Output> {
  const [script, args] = scriptOf(strings, values);
  const options: { cwd?: string; env?: NodeJS.ProcessEnv; throws: boolean } = { throws: true };
  const start = async (): Promise<Output> => {
    const child = spawn('sh', ['-c', script, 'sh', ...args], { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    const ended = new Promise<number>((resolve, reject) => {
      child.on('error', reject).on('close', (code) => resolve(code ?? 1));
    });
    const [out, err, exitCode] = await Promise.all([child.stdout.toArray(), child.stderr.toArray(), ended]);
    const [stdout, stderr] = [Buffer.concat(out), Buffer.concat(err)];
    const output = { stdout, stderr, exitCode, text: () => String(stdout), json: () => JSON.parse(String(stdout)) };
    if (exitCode === 0 || !options.throws) return output;
    throw Object.assign(new Error(`Failed with exit code ${exitCode}`), output, { name: 'ShellError' });
  };
  // It starts once the options that are chained to it have been set.
  const running = Promise.resolve().then(start);
  const set = (changes: Partial<typeof options>): object => Object.assign(options, changes) && running;
  return Object.assign(running, {
    quiet: () => running,
    nothrow: () => set({ throws: false }),
    throws: (throws: boolean) => set({ throws }),
    cwd: (cwd: string) => set({ cwd }),
    env: (env: NodeJS.ProcessEnv) => set({ env }),
    text: async () => (await running).text(),
    json: async () => (await running).json(),
    async *lines() {
      yield* (await running).text().split('\n');
    },
  });
}

export const { env } = process;
export { sleep };

export const Bun: object = new Proxy(
  { $, file, write, Glob, env, sleep },
  {
    get(parts, name) {
      if (name in parts || typeof name === 'symbol' || name === 'then') return Reflect.get(parts, name);
      const message = `Bun.${name} works only when toolrack runs the tool, and not in plain Node`;
      throw Object.assign(new Error(message), { code: 'ERR_NOT_SUPPORTED' });
    },
  },
);

export default Bun;

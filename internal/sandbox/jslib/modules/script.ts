// @module toolrack:script
// Runs the one script of a worker in code mode. Its requests are answered by the Go package `modes`.
import {
  argumentsToJSON,
  type Call,
  CallError,
  currentCall,
  native,
  notify,
  request,
  toJSON,
  uncaught,
} from '../runtime';

const unsettled = new Set<Promise<unknown>>();

function callTool(name: string, input: unknown): Promise<unknown> {
  const reply = request<unknown>('script.call', name, argumentsToJSON(input));
  const forget = (): boolean => unsettled.delete(watched);
  const watched: Promise<unknown> = reply.then(forget, forget);
  unsettled.add(watched);
  return reply.then(({ value }) => value);
}

const tools = new Proxy(Object.freeze({}), {
  // The language itself looks for these two, in whatever is awaited or written as JSON.
  get: (_, name) =>
    typeof name === 'symbol' || name === 'then' || name === 'toJSON'
      ? undefined
      : (input: unknown) => callTool(name, input),
});

function refuseImport(): never {
  throw new Error('a script has no imports. It uses `tools`');
}

/** Has the host told the script's line before any failure, an uncaught one in a callback too. */
function nameLines(call: Call, sourceMap: string): void {
  const lineOf = native<(sourceMap: string, line: number, column: number) => number>('script.line');
  const fail = call.fail.bind(call);
  call.fail = (error) => {
    try {
      const places = String((error as Error | undefined)?.stack).matchAll(/<input>:(\d+):(\d+)/g);
      const line = Array.from(places, (place) => lineOf(sourceMap, Number(place[1]), Number(place[2]))).find(Boolean);
      if (line !== undefined) notify('script.line', line);
    } finally {
      fail(error);
    }
  };
}

function compile(source: string): [code: string, sourceMap: string] {
  try {
    return native<typeof compile>('script.compile')(source);
  } catch (error) {
    throw new CallError('invalid_input', (error as Error).message);
  }
}

export async function run(): Promise<void> {
  const call = currentCall() as Call;
  const [code, sourceMap] = compile((await request<string>('script.source')).value);
  nameLines(call, sourceMap);
  // Whatever nobody catches is this call's, with or without a frame. `process` is not to take that over.
  const emit = (_: string, error: unknown): boolean => {
    call.fail(error);
    return true;
  };
  Object.defineProperty(uncaught, 'emit', { get: () => emit, set: () => {} });
  Object.assign(globalThis, { tools, require: refuseImport });
  // biome-ignore lint/security/noGlobalEval: running the script is this worker's one job.
  const evaluate = globalThis.eval;
  const result = await evaluate(code)();
  // Calls that it did not await finish too, with those that follow from them, and their failures are its own.
  do {
    await Promise.all(unsettled);
    await new Promise((resolve) => setTimeout(resolve));
  } while (unsettled.size > 0);
  call.succeed('', toJSON(result));
}

import { type Call, CallError } from './call';
import { toJSON } from './json';

/** Reads to its end a result that has yet to give its contents. As JSON, each of these would be an empty object. */
export function unfold(value: unknown, call: Call): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const kind = (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (kind === 'Response') return bodyOf(value as Response);
  if (kind === 'ReadableStream' || '_readableState' in value) return allChunks(value as AsyncIterable<unknown>);
  if (Symbol.asyncIterator in value) return lastValue(value as AsyncIterable<unknown>, call);
  return value instanceof Iterator ? [...value] : value;
}

async function bodyOf(response: Response): Promise<unknown> {
  const text = await response.text();
  if (!response.ok)
    throw new CallError('tool_error', `the tool returned a response with status ${response.status}: ${text}`);
  return text !== '' && /\bjson\b/.test(response.headers.get('content-type') ?? '') ? JSON.parse(text) : text;
}

/** A stream of text or bytes is one text, and a stream of anything else is a list. */
async function allChunks(stream: AsyncIterable<unknown>): Promise<unknown> {
  const chunks = await Array.fromAsync(stream);
  const isText = chunks.every((chunk) => typeof chunk === 'string' || chunk instanceof Uint8Array);
  return isText ? new Blob(chunks as string[]).text() : chunks;
}

const longestProgress = 500;

async function lastValue(values: AsyncIterable<unknown>, call: Call): Promise<unknown> {
  let last: unknown;
  for await (last of values) {
    if (call.cancelled) break;
    if (call.head.progress) call.progress((typeof last === 'string' ? last : toJSON(last)).slice(0, longestProgress));
  }
  return last;
}

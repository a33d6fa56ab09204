// One call of a tool: validate, ask for approval, execute, check the result and write it.
import type { Definition } from '../styles/style';
import { type Call, CallError, describeFailure } from './call';
import { isMcpResult, takeMcpResult } from './content';
import { explain } from './explain';
import { spellOut, toJSON } from './json';
import { afterRejections } from './loop';
import { completePlain } from './plain';
import { type Revival, revive } from './revive';
import type { Outcome } from './schema';
import { toolByKey } from './toolset';

/** Goes on at once where `value` is no promise: most steps of most calls are synchronous, and an await is dear. */
function andThen<T>(value: T | PromiseLike<T>, call: Call, next: (value: T) => void): void {
  if (typeof (value as PromiseLike<T> | undefined)?.then !== 'function') {
    next(value as T);
    return;
  }
  Promise.resolve(value).then(
    (settled) => {
      try {
        next(settled);
      } catch (error) {
        call.fail(error);
      }
    },
    (error) => call.fail(error),
  );
}

export function runTool(call: Call, json: string): void {
  const tool = toolByKey(call.head.target)?.definition;
  if (tool === undefined) throw new CallError('tool_error', 'its file no longer exports this tool when it is loaded');
  const given = call.head.revive ? revive(...(JSON.parse(json) as [unknown, Revival])) : JSON.parse(json);
  andThen(call.head.plain ? completePlain(tool.input, given) : tool.input.check(given), call, (outcome: Outcome) => {
    if (outcome.issues) throw new CallError('invalid_input', explain(outcome.issues, given));
    const input = tool.takesRawInput ? given : outcome.value;
    andThen(!call.head.approved && tool.needsApproval?.(input, call), call, (needed) => {
      if (needed) throw new CallError('approval_required', `${tool.name} needs a person's approval, and has not run`);
      if (call.head.checkOnly) return call.succeed('', '');
      if (call.cancelled) return;
      andThen(tool.execute?.(input, call), call, (returned) => {
        andThen(unfold(returned, call), call, (value) => checkResult(tool, call, input, value));
      });
    });
  });
}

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

function checkResult(tool: Definition, call: Call, input: unknown, returned: unknown): void {
  let value = returned;
  let text: unknown;
  // A tool that describes its own output is taken at its word, unless it sets that output apart as MCP does.
  if (
    !tool.forModel &&
    isMcpResult(returned) &&
    (!tool.output || returned.isError || 'structuredContent' in returned)
  ) {
    [value, text] = takeMcpResult(returned, call);
  }
  andThen(tool.output?.check(value), call, (outcome) => {
    if (outcome?.issues) {
      throw new CallError('tool_error', `the result breaks its output schema: ${explain(outcome.issues, value)}`);
    }
    // The listed schema describes the parsed value: with its defaults, and without the keys that were stripped.
    const result = outcome ? outcome.value : value;
    andThen(tool.forModel ? tool.forModel(value, input, call) : text, call, (forModel) =>
      answer(call, result, forModel),
    );
  });
}

function answer(call: Call, result: unknown, forModel: unknown): void {
  let head = '';
  let body: string;
  try {
    // Attachments reach the model, so files are not taken from what is kept from it.
    body = toJSON(result, forModel === undefined ? call : undefined);
    if (forModel !== undefined || call.data !== undefined || call.attachments !== undefined) {
      head = toJSON({ forModel, data: call.data, attachments: call.attachments?.map(spellOut) });
    }
  } catch (error) {
    throw new CallError('tool_error', `the result cannot be written as JSON: ${describeFailure(error).message}`);
  }
  afterRejections(() => call.succeed(head, body));
}

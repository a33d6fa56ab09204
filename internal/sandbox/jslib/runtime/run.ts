// One call of a tool: validate, ask for approval, execute, check the result and write it.
import type { Definition } from '../styles/style';
import { type Call, CallError, describeFailure, largestResult, tooLarge } from './call';
import { isMcpResult, takeMcpResult } from './content';
import { explain } from './explain';
import { takeFinished } from './frame';
import { spellOut, toJSON } from './json';
import { succeedUnlessRejected } from './loop';
import { completePlain } from './plain';
import { type Revival, revive } from './revive';
import type { Outcome } from './schema';
import { toolByKey } from './toolset';
import { unfold } from './unfold';

/** What the steps of one call pass on. Closures could hold it, but making them took a quarter of a small call. */
interface Run {
  readonly call: Call;
  readonly tool: Definition;
  input: unknown;
  /** The result as the tool gave it, and as its output schema did. */
  value?: unknown;
  result?: unknown;
  text?: unknown;
}

/** Each is named for what it is handed by the one before. */
enum Step {
  Input,
  Verdict,
  Returned,
  Value,
  Output,
  ForModel,
}

export function runTool(call: Call, json: string): void {
  const { head } = call;
  const tool = toolByKey(head.target)?.definition;
  if (tool === undefined) throw new CallError('tool_error', 'its file no longer exports this tool when it is loaded');
  const input = head.revive ? revive(...(JSON.parse(json) as [unknown, Revival])) : JSON.parse(json);
  advance({ call, tool, input }, Step.Input, head.plain ? completePlain(tool.input, input) : tool.input.check(input));
}

/** Goes on at once where a step gives no promise. Most give none, and both an await and a function call are dear. */
function advance(run: Run, first: Step, given: unknown): void {
  const { call, tool } = run;
  for (let step = first, value = given; ; step++) {
    if (typeof (value as PromiseLike<unknown> | undefined)?.then === 'function') {
      later(run, step, value);
      return;
    }
    switch (step) {
      case Step.Input: {
        const outcome = value as Outcome;
        if (outcome.issues) throw new CallError('invalid_input', explain(outcome.issues, run.input));
        if (!tool.takesRawInput) run.input = outcome.value;
        value = !call.head.approved && tool.needsApproval?.(run.input, call);
        break;
      }
      case Step.Verdict:
        if (value) throw new CallError('approval_required', `${tool.name} needs a person's approval, and has not run`);
        if (call.head.checkOnly) call.succeed('', '');
        if (call.head.checkOnly || call.cancelled) return;
        value = takeFinished(tool.execute?.(run.input, call));
        break;
      case Step.Returned:
        value = unfold(value, call);
        break;
      case Step.Value:
        if (tool.forModel === undefined && tool.output === undefined && !isMcpResult(value)) {
          answer(call, value, undefined);
          return;
        }
        value = checkResult(run, value);
        break;
      case Step.Output:
        value = present(run, value as Outcome | undefined);
        break;
      default:
        answer(call, run.result, value);
        return;
    }
  }
}

function later(run: Run, step: Step, promise: unknown): void {
  Promise.resolve(promise).then(
    (settled) => {
      try {
        advance(run, step, settled);
      } catch (error) {
        run.call.fail(error);
      }
    },
    (error) => run.call.fail(error),
  );
}

function checkResult(run: Run, returned: unknown): unknown {
  const { tool } = run;
  run.value = returned;
  // A tool that describes its own output is taken at its word, unless it sets that output apart as MCP does.
  if (
    !tool.forModel &&
    isMcpResult(returned) &&
    (!tool.output || returned.isError || 'structuredContent' in returned)
  ) {
    [run.value, run.text] = takeMcpResult(returned, run.call);
  }
  return tool.output?.check(run.value);
}

/** Returns what a model is handed in place of the result, if anything. */
function present(run: Run, outcome: Outcome | undefined): unknown {
  const { tool, value } = run;
  if (outcome?.issues) {
    throw new CallError('tool_error', `the result breaks its output schema: ${explain(outcome.issues, value)}`);
  }
  // The listed schema describes the parsed value: with its defaults, and without the keys that were stripped.
  run.result = outcome ? outcome.value : value;
  return tool.forModel === undefined ? run.text : tool.forModel(value, run.input, run.call);
}

function answer(call: Call, result: unknown, forModel: unknown): void {
  let head = '';
  let body: string;
  try {
    // Attachments reach the model, so files are not taken from what is kept from it.
    body = toJSON(result, forModel === undefined ? call : undefined);
    if (forModel !== undefined || call.data !== undefined || call.attachments !== undefined) {
      // Checked first, since writing them as base64 could exhaust the memory, which would cost the worker.
      const fileBytes = call.attachments?.reduce((sum, file) => sum + file.bytes.length, 0) ?? 0;
      if (body.length + (fileBytes * 4) / 3 > largestResult) {
        call.fail(tooLarge());
        return;
      }
      head = toJSON({ forModel, data: call.data, attachments: call.attachments?.map(spellOut) });
    }
  } catch (error) {
    throw new CallError('tool_error', `the result cannot be written as JSON: ${describeFailure(error).message}`);
  }
  succeedUnlessRejected(call, head, body);
}

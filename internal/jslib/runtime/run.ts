// One call of a tool: validate, ask for approval, execute, check the result and write it.
import type { Definition } from '../styles/style';
import { type Call, CallError, describeFailure } from './call';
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
  value: unknown;
  result: unknown;
  text: unknown;
}

type Step<T> = (run: Run, value: T) => void;

/** Goes on at once where `value` is no promise: most steps of most calls are synchronous, and an await is dear. */
function andThen<T>(run: Run, value: T | PromiseLike<T>, next: Step<T>): void {
  if (typeof (value as PromiseLike<T> | undefined)?.then === 'function') later(run, value as PromiseLike<T>, next);
  else next(run, value as T);
}

function later<T>(run: Run, promise: PromiseLike<T>, next: Step<T>): void {
  Promise.resolve(promise).then(
    (settled) => {
      try {
        next(run, settled);
      } catch (error) {
        run.call.fail(error);
      }
    },
    (error) => run.call.fail(error),
  );
}

export function runTool(call: Call, json: string): void {
  const { head } = call;
  const tool = toolByKey(head.target)?.definition;
  if (tool === undefined) throw new CallError('tool_error', 'its file no longer exports this tool when it is loaded');
  const input = head.revive ? revive(...(JSON.parse(json) as [unknown, Revival])) : JSON.parse(json);
  const run: Run = { call, tool, input, value: undefined, result: undefined, text: undefined };
  andThen(run, head.plain ? completePlain(tool.input, input) : tool.input.check(input), ask);
}

function ask(run: Run, outcome: Outcome): void {
  const { call, tool } = run;
  if (outcome.issues) throw new CallError('invalid_input', explain(outcome.issues, run.input));
  if (!tool.takesRawInput) run.input = outcome.value;
  if (call.head.approved || tool.needsApproval === undefined) execute(run, false);
  else andThen(run, tool.needsApproval(run.input, call), execute);
}

function execute(run: Run, needsApproval: unknown): void {
  const { call, tool } = run;
  if (needsApproval)
    throw new CallError('approval_required', `${tool.name} needs a person's approval, and has not run`);
  if (call.head.checkOnly) call.succeed('', '');
  else if (!call.cancelled) andThen(run, takeFinished(tool.execute?.(run.input, call)), read);
}

function read(run: Run, returned: unknown): void {
  andThen(run, unfold(returned, run.call), checkResult);
}

function checkResult(run: Run, returned: unknown): void {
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
  if (tool.output === undefined) present(run, undefined);
  else andThen(run, tool.output.check(run.value), present);
}

function present(run: Run, outcome: Outcome | undefined): void {
  const { tool, value } = run;
  if (outcome?.issues) {
    throw new CallError('tool_error', `the result breaks its output schema: ${explain(outcome.issues, value)}`);
  }
  // The listed schema describes the parsed value: with its defaults, and without the keys that were stripped.
  run.result = outcome ? outcome.value : value;
  if (tool.forModel === undefined) answer(run, run.text);
  else andThen(run, tool.forModel(value, run.input, run.call), answer);
}

function answer({ call, result }: Run, forModel: unknown): void {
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
  succeedUnlessRejected(call, head, body);
}

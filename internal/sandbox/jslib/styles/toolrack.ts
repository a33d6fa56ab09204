import type { Call } from '../runtime/call';
import { schemaOf } from '../runtime/schema';
import { isApprovalKey } from './approval';
import { type Approval, approvalOf, contextOf, exportedName, mark, type Style } from './style';

interface Tool {
  [mark]?: string;
  name?: string;
  title?: string;
  description?: string;
  annotations?: object;
  input?: unknown;
  output?: unknown;
  idempotent?: boolean;
  needsApproval?: Approval<object>;
  execute(input: unknown, ctx: object): unknown;
}

const keys = [
  'name',
  'title',
  'description',
  'input',
  'output',
  'annotations',
  'idempotent',
  'needsApproval',
  'execute',
];

/** A mistyped key could leave a tool without its approval or its input's checks. */
function refuseUnknownKeys(tool: Tool, name: string): void {
  const key = Object.keys(tool).find((candidate) => !keys.includes(candidate));
  if (key === undefined) return;
  const remedy = isApprovalKey(key) ? 'To ask a person first, write needsApproval' : `It takes ${keys.join(', ')}`;
  throw new TypeError(`${name} has the key ${key}, which defineTool does not know. ${remedy}`);
}

function ctxOf(call: Call): object {
  const { caller } = call.head;
  return {
    tenant: caller.tenant,
    user: caller.user,
    agent: caller.agent,
    namespaces: caller.namespaces?.slice() ?? [],
    callId: call.callId,
    context: contextOf(call),
    get signal() {
      return call.signal;
    },
    progress(update?: string | number | { message?: string; done?: number; total?: number }, total?: number): void {
      if (typeof update === 'number') call.progress(undefined, update, total);
      else if (typeof update === 'object') call.progress(update?.message, update?.done, update?.total);
      else call.progress(update);
    },
  };
}

export const toolrack: Style<Tool> = {
  name: 'toolrack',
  recognises: (tool) => tool[mark] === 'toolrack',
  define(tool, exports) {
    const name = tool.name ?? exportedName(exports);
    refuseUnknownKeys(tool, name);
    return {
      name,
      title: tool.title,
      description: tool.description,
      annotations: tool.annotations,
      input: schemaOf(tool.input),
      output: tool.output === undefined ? undefined : schemaOf(tool.output),
      idempotent: tool.idempotent,
      ...approvalOf(tool.needsApproval, ctxOf),
      execute: (input, call) => tool.execute(input, ctxOf(call)),
    };
  },
};

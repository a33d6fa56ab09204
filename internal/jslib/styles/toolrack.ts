import type { Call } from '../runtime/call';
import { schemaOf } from '../runtime/schema';
import { type Approval, approvalOf, contextOf, exportedName, mark, type Style } from './style';

interface Tool {
  [mark]?: string;
  name?: string;
  description?: string;
  input?: unknown;
  output?: unknown;
  idempotent?: boolean;
  needsApproval?: Approval<object>;
  execute(input: unknown, ctx: object): unknown;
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
  define: (tool, exports) => ({
    name: tool.name ?? exportedName(exports),
    description: tool.description,
    input: schemaOf(tool.input),
    output: tool.output === undefined ? undefined : schemaOf(tool.output),
    idempotent: tool.idempotent,
    ...approvalOf(tool.needsApproval, ctxOf),
    execute: (input, call) => tool.execute(input, ctxOf(call)),
  }),
};

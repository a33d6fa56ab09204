import type { Caller } from '../runtime/call';
import { schemaOf } from '../runtime/schema';
import { approvalIn } from './approval';
import { contextOf, mark, type Style } from './style';

interface Instance {
  name?: string;
  description?: string;
  schema?: unknown;
  _call(args: unknown): unknown;
}

type ToolClass = (new (options: { requestContext: object }) => Instance) & { [mark]?: string };

function requestContextOf(caller: Partial<Caller>, context: object = {}): object {
  return { ...context, _namespaces: caller.namespaces?.slice() ?? [] };
}

export const twinit: Style<ToolClass> = {
  name: 'twinit',
  // A class without `_call` is a base for others.
  recognises: (Tool) => Tool[mark] === 'twinit' && typeof Tool.prototype._call === 'function',
  define(Tool) {
    const sample = new Tool({ requestContext: requestContextOf({}) });
    return {
      name: sample.name || Tool.name,
      className: Tool.name,
      description: sample.description,
      input: schemaOf(sample.schema),
      ...approvalIn(sample, Tool),
      execute: (input, call) =>
        new Tool({ requestContext: requestContextOf(call.head.caller, contextOf(call)) })._call(input),
    };
  },
};

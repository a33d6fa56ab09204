import type { Call } from '../runtime/call';
import { takeBlocks } from '../runtime/content';
import { isLibrarySchema, type LibrarySchema, schemaOf, shapeSchema } from '../runtime/schema';
import { settings } from '../runtime/settings';
import { approvalIn } from './approval';
import type { Export, Style } from './style';

interface Tool {
  description?: string;
  args?: Record<string, unknown>;
  execute(args: unknown, context: object): unknown;
}

function toolContextOf(call: Call): object {
  return {
    directory: settings.dir,
    worktree: settings.worktree,
    sessionID: call.callId,
    messageID: call.callId,
    agent: call.head.caller.agent,
    get abort() {
      return call.signal;
    },
    metadata({ title }: { title?: string } = {}): void {
      call.progress(title);
    },
    // What the tool may do is settled by its grants, and by `approval` in toolrack.toml. Approval comes before a
    // call, so asking from inside one would mean running its first part again.
    ask: (): Promise<void> => Promise.resolve(),
  };
}

/** An index file only passes a tool on, and a default export names it best. */
function nameOf(exports: Export[]): string {
  const rank = ({ stem, path }: Export): number =>
    (stem === 'index' ? 8 : 0) + 2 * (path.length - 1) + (path[0] === 'default' ? 0 : 1);
  const { stem, path } = exports.reduce((best, next) => (rank(next) < rank(best) ? next : best));
  return path.at(-1) === 'default' ? stem : `${stem}_${path.at(-1)}`;
}

export const openCode: Style<Tool> = {
  name: 'opencode',
  recognises: (tool) => typeof tool.execute === 'function' && 'args' in tool && 'description' in tool,
  define(tool, exports) {
    const args = tool.args ?? {};
    return {
      name: nameOf(exports),
      description: tool.description,
      input: Object.values(args).some(isLibrarySchema)
        ? shapeSchema(args as Record<string, LibrarySchema>)
        : schemaOf({ type: 'object', properties: args, required: Object.keys(args) }),
      ...approvalIn(tool),
      async execute(input, call) {
        const result = (await tool.execute(input, toolContextOf(call))) as
          | { output?: unknown; attachments?: unknown }
          | undefined;
        if (typeof result?.output !== 'string') return result;
        const { output, attachments, ...rest } = result;
        if (Object.keys(rest).length > 0) call.data = rest;
        return Array.isArray(attachments) ? takeBlocks([{ type: 'text', text: output }, ...attachments], call) : output;
      },
    };
  },
};

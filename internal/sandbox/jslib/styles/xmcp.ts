import type { Call } from '../runtime/call';
import { isLibrarySchema, schemaOf } from '../runtime/schema';
import { approvalIn } from './approval';
import type { Style } from './style';

/** The tool is a whole file, so this is what the file exports. */
interface File {
  schema?: object;
  outputSchema?: object;
  metadata?: { name?: string; description?: string; annotations?: object };
  default(input: unknown, extra: object): unknown;
}

function isShape(schema: object | undefined): boolean {
  const fields = Object.values(schema ?? {});
  return fields.length > 0 && fields.every(isLibrarySchema);
}

function extraOf(call: Call): object {
  return {
    requestId: call.callId,
    _meta: { progressToken: call.callId },
    get signal() {
      return call.signal;
    },
    async sendNotification({ method, params }: { method: string; params: Record<string, never> }): Promise<void> {
      if (method === 'notifications/progress') call.progress(params.message, params.progress, params.total);
    },
  };
}

/** xmcp lets a result leave out `content`, and lets a bare value stand for the only field of its output. */
function complete(result: unknown, outputSchema: object | undefined): unknown {
  if (typeof result === 'object') return result && 'structuredContent' in result ? { content: [], ...result } : result;
  const fields = Object.keys(outputSchema ?? {});
  return fields.length === 1 ? { [fields[0]]: result } : result;
}

export const xmcp: Style<File> = {
  name: 'xmcp',
  recognises: (file) =>
    typeof file.default === 'function' &&
    (typeof (file.metadata?.name ?? file.metadata?.description) === 'string' || isShape(file.schema)),
  define: (file, [{ stem }]) => ({
    name: file.metadata?.name ?? stem,
    description: file.metadata?.description,
    annotations: file.metadata?.annotations,
    input: schemaOf(Object.keys(file.schema ?? {}).length > 0 ? file.schema : undefined),
    output: file.outputSchema && schemaOf(file.outputSchema),
    ...approvalIn(file, file.metadata, file.metadata?.annotations),
    execute: async (input, call) => complete(await file.default(input, extraOf(call)), file.outputSchema),
  }),
};

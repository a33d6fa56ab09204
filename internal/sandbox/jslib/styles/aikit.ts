import { schemaOf } from '../runtime/schema';
import { approvalIn } from './approval';
import { exportedName, mark, type Style } from './style';

interface Tool {
  [mark]?: string;
  name?: string;
  description?: string;
  args?: Record<string, { type: string; description?: string; required?: boolean; default?: unknown }>;
  execute(args: unknown): unknown;
}

export const aikit: Style<Tool> = {
  name: 'aikit',
  recognises: (tool) => tool[mark] === 'aikit',
  define(tool, exports) {
    const args = Object.entries(tool.args ?? {});
    const defaults = JSON.stringify(Object.fromEntries(args.map(([name, arg]) => [name, arg.default])));
    return {
      name: tool.name ?? exportedName(exports),
      description: tool.description,
      input: schemaOf({
        type: 'object',
        properties: Object.fromEntries(args.map(([name, { required: _, ...schema }]) => [name, schema])),
        required: args.filter(([, arg]) => arg.required !== false && arg.default === undefined).map(([name]) => name),
      }),
      ...approvalIn(tool),
      // Parsed for each call, since a tool may change a default array or object.
      execute: (input) => tool.execute({ ...JSON.parse(defaults), ...(input as object) }),
    };
  },
};

import { type AiTool, aiSdk, optionsOf } from './ai-sdk';
import { contextOf, type Style } from './style';

interface Tool extends AiTool {
  name?: string;
  context?: object;
}

// An AI SDK tool of version 4 has the same shape as one of these with no name and no context. It runs the same way
// here, since a result is taken apart only when it has `llmResult`.
export const openAssistant: Style<Tool> = {
  name: 'openassistant',
  recognises: (tool) => typeof tool.execute === 'function' && 'parameters' in tool && !('inputSchema' in tool),
  define(tool, exports) {
    const definition = aiSdk.define(tool, exports);
    return {
      ...definition,
      name: tool.name ?? definition.name,
      execute(input, call) {
        // The prototype is kept, for a context that is an instance with methods.
        const own = Object.assign(Object.create(Object.getPrototypeOf(tool.context ?? {})), tool.context);
        const returned = tool.execute?.(input, optionsOf(call, Object.assign(own, contextOf(call))));
        return Promise.resolve(returned).then((result) => {
          if (typeof result !== 'object' || result === null || !('llmResult' in result)) return result;
          call.data = (result as { additionalData?: unknown }).additionalData;
          return result.llmResult;
        });
      },
    };
  },
};

import type { Call } from '../runtime/call';
import { engine } from '../runtime/engine';
import { require } from '../runtime/link';
import { installGlobals } from '../runtime/realm';
import { schemaOf } from '../runtime/schema';
import { mark, type Style } from './style';

interface StoredFunction {
  [mark]?: string;
  run(input: unknown, call: Call): unknown;
}

type Script = (module: { exports?: (input: unknown) => unknown }, load: typeof require) => void;

/** A function is kept as source, since each call runs it in a realm of its own. */
export function functionTool(source: string, name: string): StoredFunction {
  return {
    [mark]: 'octopus',
    run(input, { head: { caller } }) {
      const [global, run] = engine.realm();
      installGlobals(global);
      Object.assign(global, { __tenantId: caller.tenant, __agentId: caller.agent, __userId: caller.user });
      const module: Parameters<Script>[0] = {};
      (run(source, name) as Script)(module, require);
      // Parsed again there, so that `instanceof Array` holds.
      return module.exports?.(global.JSON.parse(JSON.stringify(input)));
    },
  };
}

// The description and the schema stand in a JSON file beside the function, which the host reads.
export const octopus: Style<StoredFunction> = {
  name: 'octopus',
  recognises: (stored) => stored[mark] === 'octopus',
  define: (stored, [{ stem }]) => ({ name: stem, description: '', input: schemaOf(undefined), execute: stored.run }),
};

// The Go program's services, as they stand in a tool's context.
import { argumentsToJSON } from './json';
import { request } from './requests';
import { settings } from './settings';

function methodAt(path: string): (...args: unknown[]) => Promise<unknown> {
  return async (...args) => (await request<unknown>('service.call', { path }, argumentsToJSON(args))).value;
}

let made: Record<string, object> | undefined;

/** Calls share these objects, since each request names the call that is running. So they are frozen. */
export function services(): Record<string, object> {
  if (made === undefined) {
    made = {};
    for (const path of settings.services) {
      const [name, method] = path.split('.');
      made[name] = Object.freeze(method === undefined ? methodAt(path) : { ...made[name], [method]: methodAt(path) });
    }
  }
  return made;
}

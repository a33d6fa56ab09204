// Finds the tools among the exports of a toolset's files.
import type { Server } from '../modules/mcp/exported';
import { styles } from '../styles';
import { serverOf } from '../styles/mcp';
import { functionTool } from '../styles/octopus';
import type { Definition, Export } from '../styles/style';
import { xmcp } from '../styles/xmcp';
import { describeFailure } from './call';

/** What the bundler makes of a toolset: for each file, a function that loads it, or the script of an Octopus function. */
export type Bundle = Record<string, (() => Promise<object>) | [source: string, name: string]>;

/** A tool, with every export that leads to it. */
export interface Found {
  /** Names the tool in every worker of this bundle. */
  key: string;
  name: string;
  style: string;
  exports: Export[];
  /** Missing where the export looks like a tool and cannot be one; `problem` says why. */
  definition?: Definition;
  /** Set in place of a definition where the export is an MCP server. It is not enumerable, so that it is not described. */
  server?: Server | undefined;
  problem?: { message: string; stack?: string; warning?: boolean };
}

/** An export that is in no style. With an empty path, it is all that its file exports. */
export interface Stray {
  value: object;
  file: string;
  path: string[];
}

const maxDepth = 3;

let bundle: Bundle = {};
const loaded = new Map<string, object>();
let byKey: Map<string, Found> | undefined;

export function setBundle(files: Bundle): void {
  bundle = files;
}

export async function importFile(file: string): Promise<void> {
  const entry = bundle[file];
  loaded.set(file, typeof entry === 'function' ? await entry() : { default: functionTool(...entry) });
}

export function exportsOf(file: string): object | undefined {
  return loaded.get(file);
}

export function toolByKey(key: string): Found | undefined {
  byKey ??= new Map(findTools().map((found) => [found.key, found]));
  return byKey.get(key);
}

function isContainer(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype || Array.isArray(value);
}

function labelOf(holder: object): string | undefined {
  return ['name', 'id', 'displayName', 'title']
    .map((key) => Object.getOwnPropertyDescriptor(holder, key)?.value)
    .find((value) => typeof value === 'string');
}

/** Adds to `strays` what it passes over, each value before those inside it. */
export function findTools(strays?: Stray[]): Found[] {
  // A server has no style.
  const reached = new Map<object, { style: (typeof styles)[number] | undefined; exports: Export[] }>();
  const visit = (file: string, holder: object, path: string[]): void => {
    for (const key of Object.keys(holder)) {
      let value: unknown;
      let style: (typeof styles)[number] | undefined;
      let server: Server | undefined;
      try {
        value = (holder as Record<string, unknown>)[key];
        if (Object(value) !== value) continue;
        style = styles.find((candidate) => candidate.recognises(value as never));
        if (style === undefined && key === 'default' && path.length === 0 && xmcp.recognises(holder as never)) {
          [value, style] = [holder, xmcp];
        }
        if (style === undefined) server = serverOf(value as object);
      } catch {
        // A getter or proxy that throws is not a tool.
        continue;
      }
      const object = server ?? (value as object);
      if (style !== undefined || server !== undefined) {
        if (!reached.has(object)) reached.set(object, { style, exports: [] });
        const stem = file.slice(file.lastIndexOf('/') + 1).replace(/\.\w+$/, '');
        const label = labelOf(holder);
        reached.get(object)?.exports.push({ file, stem, path: [...path, key], inList: Array.isArray(holder), label });
        continue;
      }
      strays?.push({ value: object, file, path: [...path, key] });
      if (path.length < maxDepth && typeof value === 'object' && isContainer(object))
        visit(file, object, [...path, key]);
    }
  };
  for (const [file, exports] of loaded) {
    strays?.push({ value: exports, file, path: [] });
    visit(file, exports, []);
  }

  const tools = [...reached].map(([value, { style, exports }]): Found => {
    const found: Found = {
      key: `${exports[0].file}#${exports[0].path.join('.')}`,
      name: '',
      style: style?.name ?? 'mcp',
      exports,
    };
    if (style === undefined) return Object.defineProperty(found, 'server', { value });
    try {
      const definition = style.define(value as never, exports);
      found.name = definition.name;
      if (definition.execute !== undefined) found.definition = definition;
      else found.problem = { message: `${found.name} has no execute function, so it is not served`, warning: true };
    } catch (error) {
      found.problem = describeFailure(error);
    }
    return found;
  });
  byKey = new Map(tools.map((found) => [found.key, found]));
  return tools;
}

// @module toolrack

export function defineTool(tool: { execute?: unknown }): object {
  if (typeof tool?.execute !== 'function') throw new TypeError('defineTool needs an execute function');
  return { ...tool, [Symbol.for('toolrack.style')]: 'toolrack' };
}

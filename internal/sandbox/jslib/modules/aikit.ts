// @module aikit
import { defineTool as defineOwnTool } from './toolrack';

export function defineTool(tool: object): object {
  return { ...defineOwnTool(tool), [Symbol.for('toolrack.style')]: 'aikit' };
}

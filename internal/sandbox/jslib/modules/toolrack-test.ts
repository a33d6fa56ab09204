// @module toolrack/test
import type { CallDetails, CallOptions } from '../types/toolrack-test';
import { askHost } from './vitest';

type Answer = CallDetails<unknown> & { failure?: { message: string; stack?: string } };

export async function callToolWithDetails(tool: string, input?: object, options?: CallOptions): Promise<Answer> {
  // Made now, while the stack still shows the test's line.
  const error = new Error();
  if (typeof tool !== 'string') throw new TypeError('callTool needs the name of a tool, and then its input');
  const answer = await askHost<Answer>('call', { tool, input, options });
  if (answer.failure === undefined) return answer;
  const { stack = '', ...failure } = answer.failure;
  throw Object.assign(error, failure, { toolStack: stack });
}

export async function callTool(tool: string, input?: object, options?: CallOptions): Promise<unknown> {
  return (await callToolWithDetails(tool, input, options)).result;
}

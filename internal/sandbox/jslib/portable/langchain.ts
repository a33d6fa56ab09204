// @ts-nocheck: the package is the project's, and is not installed here.
// Lets LangChain's tool() take what convertToLangchainTool returns as its only argument, as it can in the sandbox.
import { tool as original } from '@langchain/core/tools';

export * from '@langchain/core/tools';

export const tool = (func: object, fields: unknown = func?.[Symbol.for('toolrack.fields')]): unknown =>
  original(func, fields);

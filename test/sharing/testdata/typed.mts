import { convertToLangchainTool, convertToVercelAiTool, tools, twice } from '@acme/kit';
import { tool as langchainTool } from '@langchain/core/tools';
import { tool } from 'ai';

export const sum: number = (await twice.execute({ n: '4' })).llmResult.sum;
// @ts-expect-error: n is text.
await twice.execute({ n: 4 });
// @ts-expect-error: step is required.
await tools.tally.execute({});

tool(convertToVercelAiTool(twice));
const parts = convertToLangchainTool(twice);
langchainTool(parts.func, parts);

import { fromJsonSchema, McpServer, type StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import type { Tool } from './define.ts';

// The SDK makes a server for each HTTP request, and each would otherwise convert the schema again.
function convertedOnce(input: Tool['input']): StandardSchemaWithJSON {
  if (!('~standard' in input)) return fromJsonSchema(input);
  const standard = (input as StandardSchemaWithJSON)['~standard'];
  let converted: Record<string, unknown> | undefined;
  const jsonSchema: typeof standard.jsonSchema = {
    input: (options) => (converted ??= standard.jsonSchema.input(options)),
    output: standard.jsonSchema.output,
  };
  return { '~standard': { ...standard, jsonSchema } };
}

/** Gives the SDK's factory of servers for one tool. It answers in the shape that toolrack does. */
export function factoryOf(name: string, tool: Tool): () => McpServer {
  const config = { description: tool.description, inputSchema: convertedOnce(tool.input) };
  const call = async (input: unknown) => {
    const result = (await tool.execute(input)) as Record<string, unknown>;
    return { content: [{ type: 'text' as const, text: JSON.stringify(result) }], structuredContent: result };
  };
  return () => {
    const server = new McpServer({ name: 'peer', version: '1.0.0' });
    server.registerTool(name, config, call);
    return server;
  };
}

// What 'toolrack' means to a peer, so that it can serve the same tool files.
import type { JsonSchemaType, StandardSchemaWithJSON } from '@modelcontextprotocol/server';

export interface Tool<Input = unknown> {
  description: string;
  input: StandardSchemaWithJSON<unknown, Input> | JsonSchemaType;
  execute(input: Input): unknown;
}

export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}

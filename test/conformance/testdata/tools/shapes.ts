// Schemas whose references and older keywords must survive the move into an OpenAPI document.
import { defineTool } from 'toolrack';

export const tree = defineTool({
  description: 'Takes a tree.',
  input: {
    type: 'object',
    properties: { label: { $ref: '#/$defs/label' }, children: { type: 'array', items: { $ref: '#' } } },
    required: ['label'],
    $defs: { label: { type: 'string' } },
  },
  output: { type: 'object', properties: { leaves: { type: 'integer' } }, required: ['leaves'] },
  execute: () => ({ leaves: 1 }),
});

export const pair = defineTool({
  description: 'Takes a pair.',
  input: {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'object',
    properties: { pair: { type: 'array', items: [{ type: 'string' }, { $ref: '#/definitions/count' }] } },
    definitions: { count: { type: 'integer' } },
  },
  execute: () => 'taken',
});

import { tool } from '@langchain/core/tools';

const make = (name, result) => tool(() => result, { name, description: 'Returns a list.', schema: { type: 'object' } });

export const blocks = make('blocks', [
  { type: 'text', text: 'A chart' },
  { type: 'image_url', image_url: { url: 'data:image/png;base64,AQID' } },
  { type: 'audio', source_type: 'base64', data: 'BA==', mime_type: 'audio/wav' },
]);

export const links = make('links', [{ type: 'file', url: 'https://example.com/a', size: 3 }]);

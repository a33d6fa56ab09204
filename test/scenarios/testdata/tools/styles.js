const description = 'Returns an image.';
const inputSchema = { type: 'object' };
const pixel = 'data:image/png;base64,AQID';

export const aiSdk = {
  description,
  inputSchema,
  execute: () => 'A chart',
  toModelOutput: ({ output }) => ({
    type: 'content',
    value: [
      { type: 'text', text: output },
      { type: 'media', data: 'AQID', mediaType: 'image/png' },
      { type: 'file', data: { type: 'data', data: new Uint8Array([4]) }, mediaType: 'application/pdf' },
    ],
  }),
};

export const openCode = {
  description,
  args: {},
  execute: () => ({ output: 'A chart', attachments: [{ type: 'file', mime: 'image/png', url: pixel }] }),
};

// @module node:stream/consumers
type Source = AsyncIterable<string | Uint8Array | ArrayBuffer>;

async function buffer(source: Source): Promise<Buffer<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of source) chunks.push(chunk instanceof Uint8Array ? chunk : Buffer.from(chunk as string));
  return Buffer.concat(chunks);
}

const text = async (source: Source): Promise<string> => new TextDecoder().decode(await buffer(source));

export default {
  buffer,
  text,
  json: async (source: Source): Promise<unknown> => JSON.parse(await text(source)),
  arrayBuffer: async (source: Source): Promise<ArrayBuffer> => (await buffer(source)).buffer,
  blob: async (source: Source): Promise<Blob> => new Blob([await buffer(source)]),
};

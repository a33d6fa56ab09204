import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: "Give a file's SHA-256.",
  input: z.object({ path: z.string() }),
  async execute({ path }) {
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(path)) hash.update(chunk);
    return { sha256: hash.digest('hex') };
  },
});

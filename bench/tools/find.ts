import { glob } from 'glob';
import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Count the files that match a pattern, and the characters in their paths.',
  input: z.object({ pattern: z.string() }),
  async execute({ pattern }) {
    const paths = await glob(pattern);
    return { files: paths.length, characters: paths.reduce((sum, path) => sum + path.length, 0) };
  },
});

import { load } from 'cheerio';
import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Read the table of a page, and add up a column.',
  input: z.object({ size: z.number() }),
  execute({ size }) {
    const row = (n: number): string => `<tr><td class="n">${n}</td><td>AX-${n * 7}</td><td>area ${n % 12}</td></tr>`;
    const page = load(`<table>${Array.from({ length: size }, (_, n) => row(n)).join('')}</table>`);
    const found = page('td.n')
      .toArray()
      .map((cell) => Number(page(cell).text()));
    return { count: found.length, sum: found.reduce((sum, n) => sum + n, 0) };
  },
});

import { defineTool } from 'toolrack';
import Turndown from 'turndown';
import * as z from 'zod';

export default defineTool({
  description: 'Turn a page into Markdown, and add up the numbers of its headings.',
  input: z.object({ size: z.number() }),
  execute({ size }) {
    const section = (n: number): string =>
      `<h2>${n}</h2><p>Order <b>AX-${n * 7}</b> left the <a href="/depots/${n % 12}">depot</a>.</p><ul><li>packed</li><li><em>paid</em></li></ul>`;
    const text = new Turndown({ headingStyle: 'atx' }).turndown(
      Array.from({ length: size }, (_, n) => section(n)).join(''),
    );
    const found = Array.from(text.matchAll(/^## (\d+)$/gm), (match) => Number(match[1]));
    return { count: found.length, sum: found.reduce((sum, n) => sum + n, 0) };
  },
});

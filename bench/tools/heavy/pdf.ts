import { PDFDocument, StandardFonts } from 'pdf-lib';
import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Write a PDF, read it back, and add up how much wider each page is than the first.',
  input: z.object({ size: z.number() }),
  async execute({ size }) {
    const document = await PDFDocument.create();
    const font = await document.embedFont(StandardFonts.Helvetica);
    for (let n = 0; n < size; n++) {
      const page = document.addPage([600 + n, 800]);
      for (let line = 0; line < 20; line++)
        page.drawText(`Order AX-${n * line}`, { font, size: 11, x: 50, y: 750 - 30 * line });
    }
    const found = (await PDFDocument.load(await document.save())).getPages().map((page) => page.getWidth() - 600);
    return { count: found.length, sum: found.reduce((sum, n) => sum + n, 0) };
  },
});

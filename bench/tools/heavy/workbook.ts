import ExcelJS from 'exceljs';
import { defineTool } from 'toolrack';
import * as z from 'zod';

export default defineTool({
  description: 'Write rows to a workbook, read them back and add up a column.',
  input: z.object({ size: z.number() }),
  async execute({ size }) {
    const book = new ExcelJS.Workbook();
    book
      .addWorksheet('orders')
      .addRows(Array.from({ length: size }, (_, n) => [n, `AX-${n * 7}`, `area ${n % 12}`, n % 3 > 0]));
    const read = await new ExcelJS.Workbook().xlsx.load(await book.xlsx.writeBuffer());
    const found = read.worksheets[0].getColumn(1).values.slice(1) as number[];
    return { count: found.length, sum: found.reduce((sum, n) => sum + n, 0) };
  },
});

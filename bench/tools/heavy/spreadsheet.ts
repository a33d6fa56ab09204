import { defineTool } from 'toolrack';
import * as XLSX from 'xlsx';
import * as z from 'zod';

export default defineTool({
  description: 'Write rows to a spreadsheet, read them back and add up a column.',
  input: z.object({ size: z.number() }),
  execute({ size }) {
    const rows = Array.from({ length: size }, (_, n) => ({
      n,
      sku: `AX-${n * 7}`,
      region: `area ${n % 12}`,
      paid: n % 3 > 0,
    }));
    const book = XLSX.utils.book_new();
    XLSX.utils.book_append_sheet(book, XLSX.utils.json_to_sheet(rows), 'orders');
    const read = XLSX.read(XLSX.write(book, { type: 'buffer', bookType: 'xlsx' }));
    const found = XLSX.utils.sheet_to_json<{ n: number }>(read.Sheets.orders);
    return { count: found.length, sum: found.reduce((sum, row) => sum + row.n, 0) };
  },
});

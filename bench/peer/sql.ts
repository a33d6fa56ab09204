// What 'toolrack' means to the tools in tools/sql. It is apart from define.ts, so that no other tool is bundled with `pg`.
import pg from 'pg';

export { defineTool } from './define.ts';

/** A template over a pool of `pg`, of the same size as toolrack's. */
export function sql(name: string) {
  const pool = new pg.Pool({ connectionString: process.env[`${name.toUpperCase()}_URL`], max: 10 });
  return async (pieces: TemplateStringsArray, ...values: unknown[]): Promise<unknown[]> => {
    const text = pieces.reduce((text, piece, i) => `${text}$${i}${piece}`);
    return (await pool.query(text, values)).rows;
  };
}

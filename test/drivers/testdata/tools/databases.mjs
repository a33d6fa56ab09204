import Redis from 'ioredis';
import pg from 'pg';
import { defineTool } from 'toolrack';

const { DATABASE_URL, CA } = process.env;
// With room for one connection, a call works only if the one before has given it back.
const pool = new pg.Pool({ connectionString: DATABASE_URL, max: 1, ssl: CA ? { ca: CA } : false });
pool.on('error', () => {});
const redis = new Redis(DATABASE_URL, { lazyConnect: true, autoResendUnfulfilledCommands: false });
redis.on('error', () => {});

/** Tells the test that the server is being waited for. */
function announce(ctx, answer) {
  setTimeout(() => ctx.progress('waiting'));
  return answer;
}

export const postgres = defineTool({
  async execute({ hang, text }, ctx) {
    const client = await pool.connect();
    try {
      if (hang) await announce(ctx, client.query('select pg_sleep(600)'));
      const sql = 'select pid as connection, $1::text as text, ssl from pg_stat_ssl where pid = pg_backend_pid()';
      return (await client.query(sql, [text])).rows[0];
    } finally {
      client.release();
    }
  },
});

export const cache = defineTool({
  async execute({ hang, text }, ctx) {
    await redis.set('note', text);
    if (hang) await announce(ctx, redis.blpop('nothing', 0));
    return { connection: await redis.client('ID'), text: await redis.get('note') };
  },
});

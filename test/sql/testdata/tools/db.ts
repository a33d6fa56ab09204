import { defineTool, type SqlTemplate, sql } from 'toolrack';

const reader = sql('reader');
const writer = sql('writer');

/** Makes a template of any text, as a tool would that lets a model write SQL. */
const run = (db: SqlTemplate, text: string) => db(Object.assign([text], { raw: [text] }));

const describe = (error: unknown): string => `${(error as { code?: string }).code}: ${(error as Error).message}`;

const shown = (value: unknown): string =>
  JSON.stringify(value, (_, item) => {
    if (item instanceof Uint8Array) return `bytes ${item.join(' ')}`;
    if (typeof item === 'number' && !Number.isFinite(item)) return `number ${item}`;
    return typeof item === 'bigint' ? `bigint ${item}` : item;
  });

const tool = (execute: (input: { db: string; text: string[] }) => PromiseLike<unknown>) =>
  defineTool({
    description: 'Uses a database.',
    input: { type: 'object' },
    execute: async (input) => shown(await execute(input as never)),
  });

const attempt = (query: PromiseLike<unknown>): PromiseLike<unknown> => query.then((rows) => rows, describe);

export const each = tool(async ({ db, text }) => {
  const outcomes = [];
  for (const statement of text) outcomes.push(await attempt(run(sql(db), statement)));
  return outcomes;
});

export const together = tool(({ db, text }) =>
  attempt(sql(db).transaction((tx) => Promise.all(text.map((statement) => attempt(run(tx, statement)))))),
);

export const uncaught = tool(({ db, text }) => run(sql(db), text[0]));

export const values = tool(async () => {
  const json = { id: 9007199254740993n, tags: new Set(['é', null]) };
  const row = [-9007199254740993n, '12345678901234567890.0123456789', 0.1, "it's \\ ? $1 😀", json];
  const more = [
    new Uint8Array([9, 0, 255, 39]).subarray(1),
    new Uint8Array(),
    new Date('2026-03-04T05:06:07.089Z'),
    null,
  ];
  const { count } = await writer`insert into kinds values ${writer.list([...row, ...more])}`;
  return [count, ...(await reader`select * from kinds where big = ${row[0]}`)];
});

export const arrays = tool(
  () => reader`select ${['a"b', null, 'NULL', '\\{,']}::text[] as a, ${[[1n], [2n ** 60n]]}::int8[] as b, ${[]}::int[] as c,
    ${[new Uint8Array([1])]}::bytea[] as d, ${Number.NaN}::float8 as e, ${true} as f, ${reader.json([1])}::jsonb as g`,
);

export const compose = tool(async () => {
  const odd = 'a"b`c?; --';
  const ids = async (where: object) => (await reader`select id from t where ${where} order by id`).map((row) => row.id);
  return [
    await ids(reader`id in ${reader.list([1, 3])}`),
    await ids(reader`id in ${reader.list([])}`),
    await ids(reader`id NOT IN ${reader.list([])}`),
    await ids(reader.join([reader`id > ${1}`, reader`${reader.id('t', 'id')} < ${3}`], reader` and `)),
    await ids(reader`name = ${"one' or '1'='1"}`),
    await ids(reader`name = ${{ statement: { text: ['name'], values: [] } }}`),
    Object.keys((await reader`select id as ${reader.id(odd)} from t limit ${1}`)[0])[0] === odd,
    typeof (await attempt(reader`select ${reader.id('missing')} from t`)),
  ];
});

export const misuse = tool(async () => {
  const tries = [
    () => reader('select 1' as never),
    () => reader`select ${undefined as never}`,
    () => reader`select ${Promise.resolve(1)}`,
    () => reader.join([1, 2], ' or ' as never),
    () => JSON.stringify(reader`select 1`),
    () => reader`select ${new Date('never')}`,
    () => reader`select ${{ due: new Date('never') }}`,
    () => reader.json(new Map([['sum', Number.NaN]])),
  ];
  return Promise.all(tries.map((misused) => attempt(Promise.resolve().then(misused as () => unknown))));
});

export const throws = tool(() =>
  writer.transaction(async (tx) => {
    await tx`insert into t values (7, 'seven')`;
    throw new Error('changed my mind');
  }),
);

let kept: SqlTemplate;

export const abandons = tool(
  () =>
    new Promise((resolve) => {
      writer.transaction(async (tx) => {
        kept = tx;
        resolve((await tx`insert into t values (7, 'seven')`).count);
        await new Promise(() => {});
      });
    }),
);

export const reuses = tool(() => attempt(kept`select 1`));

const atLoad = attempt(reader`select 1`);
let afterCall: PromiseLike<unknown>;
let wake: (value: unknown) => void;

export const leaves = tool(async () => {
  afterCall = new Promise((resolve) => {
    wake = resolve;
  }).then(() => attempt(reader`select 1`));
  return [await atLoad, process.env.READER_URL ?? 'unset'];
});

export const late = tool(() => {
  wake(true);
  return afterCall;
});

// Drives toolrack with an official MCP client: node client.mjs CLIENT DIR SERVICE (stdio BINARY | http URL TOKEN)
import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const [line, dir, service, transport, target, token] = process.argv.slice(2);

const isV1 = line === 'v1';
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await Promise.all(
    (isV1
      ? ['sdk/client/index.js', 'sdk/client/stdio.js', 'sdk/client/streamableHttp.js']
      : ['client', 'client/stdio']
    ).map((path) => import(`@modelcontextprotocol/${path}`)),
  )),
);

const changed = Promise.withResolvers();
const client = new Client(
  { name: 'test', version: '1' },
  {
    versionNegotiation: { mode: line === 'v2' ? 'auto' : 'legacy' },
    listChanged: {
      tools: {
        debounceMs: 0,
        onChanged(error, tools) {
          if (error) changed.reject(error);
          else if (tools.some(({ name }) => name === 'added')) changed.resolve();
        },
      },
    },
  },
);

// A client of an older revision opens its stream in the background, and would miss an edit made before then.
const listening = Promise.withResolvers();
if (transport === 'stdio' || line === 'v2') listening.resolve();
async function watchedFetch(url, init) {
  const response = await fetch(url, init);
  if (init?.method === 'GET') listening.resolve();
  return response;
}

await client.connect(
  transport === 'stdio'
    ? new StdioClientTransport({ command: target, args: ['-C', dir, 'mcp'], env: process.env })
    : new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
        fetch: watchedFetch,
      }),
);
if (!isV1) assert.equal(client.getNegotiatedProtocolVersion() >= '2026-07-28', line === 'v2');

const call = (name, args, options) =>
  client.callTool({ name, arguments: args }, ...(isV1 ? [undefined, options] : [options]));

const { tools: all } = await client.listTools();
const tools = all.filter(({ name }) => !name.startsWith('result_'));
assert.deepEqual(
  tools.map(({ name }) => name),
  ['health', 'sum', 'wait'],
);
assert.equal(tools[1].inputSchema.properties.numbers.description, 'What to add');

assert.deepEqual((await call('sum', { numbers: [1, 2, 3] })).structuredContent, { sum: 6 });
assert.equal((await call('health', { url: `${service}/health` })).content[0].text, 'healthy');

// The client throws if a result breaks the listed schema.
const results = all.filter(({ name }) => name.startsWith('result_'));
assert.equal(results.length, 7);
for (const { name, outputSchema } of results) {
  assert.ok(Object.keys(outputSchema.properties).length > 0, name);
  const { isError, content, structuredContent } = await call(name, {});
  const text = content.map((block) => block.text).join('\n');
  if (name === 'result_infinite')
    assert.match(isError && text, /{"ratio":null}\ntool_error: the tool ran and succeeded/);
  else if (name.endsWith('wrong')) assert.match(isError && text, /breaks its output schema: code/);
  else assert.deepEqual(structuredContent, JSON.parse(text), name);
}

const refused = await call('sum', { numbers: 'many' });
assert.equal(refused.isError, true);
assert.match(refused.content[0].text, /^invalid_input: .*numbers/);
await assert.rejects(call('other', {}), { code: -32602 });

// The tool reports progress once its request is open. The service answers /dropped when that request is given up.
const abort = new AbortController();
await assert.rejects(
  call('wait', { url: `${service}/hold` }, { signal: abort.signal, onprogress: () => abort.abort() }),
);
assert.ok(abort.signal.aborted);
await fetch(`${service}/dropped`);

await listening.promise;
await writeFile(join(dir, 'tools', 'added.js'), "function execute() { return 'new'; }\n");
await changed.promise;
assert.equal((await call('added', {})).content[0].text, 'new');

await client.close();

// Signs in with an official MCP client, which is given only an address: node signin.mjs (v1 | v2) URL
// It prints the page for a browser to open, and later "connected". Once its input ends, it expects to have been signed out.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';

const [line, address] = process.argv.slice(2);
const paths =
  line === 'v1' ? ['sdk/client/index.js', 'sdk/client/streamableHttp.js', 'sdk/client/auth.js'] : ['client'];
const { Client, StreamableHTTPClientTransport, UnauthorizedError } = Object.assign(
  {},
  ...(await Promise.all(paths.map((path) => import(`@modelcontextprotocol/${path}`)))),
);

const returned = Promise.withResolvers();
const listener = createServer((request, response) => {
  returned.resolve(new URL(request.url, 'http://127.0.0.1').searchParams);
  response.writeHead(200, { 'Content-Type': 'text/html' }).end('<h1>Back in the editor</h1>');
}).listen(0, '127.0.0.1');
await once(listener, 'listening');
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;

const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: 'An editor', redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
  redirectToAuthorization: (page) => Object.assign(kept, { page }),
  invalidateCredentials: () => Object.assign(kept, { tokens: undefined }),
};
for (const name of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
  authProvider[name] = () => kept[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => Object.assign(kept, { [name]: value });
}

const newClient = () => new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
const newTransport = () => new StreamableHTTPClientTransport(new URL(address), { authProvider });

const first = newTransport();
await assert.rejects(newClient().connect(first), UnauthorizedError);
console.log(kept.page.href);
const answer = await returned.promise;
await first.finishAuth(line === 'v1' ? answer.get('code') : answer);

const { refresh_token: spent } = kept.tokens;
kept.tokens.access_token = 'tra_lost';
const client = newClient();
await client.connect(newTransport());
assert.notEqual(kept.tokens.refresh_token, spent);
const call = () => client.callTool({ name: 'greet', arguments: {} });
console.log('connected', (await call()).content[0].text);

await once(process.stdin.resume(), 'end');
await assert.rejects(call(), UnauthorizedError);
await client.close();
listener.close().closeAllConnections();

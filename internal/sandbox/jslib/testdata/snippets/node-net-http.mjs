import dns from 'node:dns';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text } from 'node:stream/consumers';

const { hostname: host, port, origin } = new URL(process.env.SERVER);
const closed = (emitter) => new Promise((resolve) => emitter.on('close', resolve));

function record(emitter, names) {
  const events = [];
  for (const name of names) emitter.on(name, (value) => events.push([name, value?.code ?? null]));
  return events;
}

export const addresses = () => ['1.2.3.4', '01.2.3.4', '::1', '::ffff:1.2.3.4', '[::1]', 'a', ''].map(net.isIP);

export const lookup = () => new Promise((resolve) => dns.lookup(host, (...results) => resolve(results)));

export async function socketLife() {
  const socket = net.connect(port, host);
  const events = record(socket, ['connect', 'ready', 'end', 'finish', 'close']);
  const before = [socket.readyState, socket.pending];
  socket.cork();
  socket.write('GET /reply?body=hi HTTP/1.0\r\n');
  socket.write('\r\n');
  socket.uncork();
  socket.resume();
  return [await closed(socket), events, before, socket.readyState, socket.bytesWritten];
}

export async function halfClose() {
  return (await text(net.connect(port, host).end('GET /reply?body=hi HTTP/1.0\r\n\r\n'))).slice(-2);
}

export async function idleSocket() {
  const socket = net.connect({ port, host, timeout: 20 });
  await once(socket, 'timeout');
  const events = record(socket, ['error', 'close']);
  return [socket.destroyed, await closed(socket.destroy(new Error('idle'))), events];
}

export async function responseHeaders() {
  const query = 'status=201&header=Set-Cookie:a&header=Set-Cookie:b&header=X-A:1&header=X-A:2';
  const [res] = await once(http.request(`${origin}/reply?${query}`, { method: 'put' }).end('é'), 'response');
  return [res.statusCode, res.statusMessage, res.headers['set-cookie'], res.headers['x-a'], await text(res)];
}

export async function streamedBody() {
  const req = http.request(`${origin}/reply`, { method: 'POST' });
  const response = once(req, 'response');
  for (let i = 0; i < 3; i++) if (!req.write(Buffer.alloc(700_000, 'a'))) await once(req, 'drain');
  req.end('z');
  return (await text((await response)[0])).length;
}

export async function timedOutRequest() {
  const req = http.get(`${origin}/slow?ms=20000`, { timeout: 20 });
  const events = record(req, ['socket', 'timeout', 'response', 'error', 'close']);
  await closed(req.on('timeout', () => req.destroy()));
  return events;
}

export async function abortedRequest() {
  const [error] = await once(http.get(`${origin}/slow?ms=20000`, { signal: AbortSignal.timeout(400) }), 'error');
  return [error.name, error.code];
}

export function misuse() {
  const attempts = [
    () => http.get(`https://${host}:${port}`),
    () => http.get({ host, port, path: '/a b' }),
    () => http.get({ host, port, headers: { a: 'b\r\nc: d' } }),
    () => net.connect(70000, host),
  ];
  return attempts.map((attempt) => {
    try {
      return typeof attempt();
    } catch (error) {
      return error.code;
    }
  });
}

export function blockList() {
  const list = new net.BlockList();
  list.addAddress('192.0.2.7');
  list.addRange('198.51.100.5', '198.51.100.9');
  list.addSubnet('203.0.113.77', 28);
  list.addSubnet(new net.SocketAddress({ address: '2001:DB8:0::', family: 'ipv6' }), 32);
  const v4 = ['192.0.2.7', '192.0.2.8', '198.51.100.9', '198.51.100.10', '203.0.113.64', '203.0.113.80', 'x', '::1'];
  const v6 = ['::ffff:192.0.2.7', '::ffff:c000:208', '2001:db8:1:2:3:4:5:6', '2001:db9::', '::'];
  const faults = [
    () => list.addAddress('x'),
    () => list.addSubnet('::', 129, 'ipv6'),
    () => list.addRange('2.0.0.0', '1.0.0.0'),
  ];
  const codes = faults.map((fault) => {
    try {
      return fault();
    } catch (error) {
      return error.code;
    }
  });
  return [list.rules, v4.map((one) => list.check(one)), v6.map((one) => list.check(one, 'ipv6')), codes];
}

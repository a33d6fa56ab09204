import dns from 'node:dns/promises';
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import tls from 'node:tls';
import { defineTool } from 'toolrack';

const host = '127.0.0.1';
const exchange = (socket, extra = '') => {
  socket.write(`GET /${extra} HTTP/1.0\r\n\r\n`);
  return text(socket);
};
const get = async (options) => text((await once(https.get({ host, ...options }), 'response'))[0]);

const ways = {
  tls: (options) => exchange(tls.connect({ host, ...options })),
  https: (options) => get(options),
  agent: ({ port, ...options }) => get({ port, agent: new https.Agent(options) }),
  placeholder: (options) => exchange(tls.connect({ host, ...options }), process.env.HIDDEN),
  net: (options) => exchange(net.connect({ host, ...options })),
  lookup: ({ name }) => dns.lookup(name),
};

export const reach = defineTool({
  execute: async ({ way, options }) => {
    try {
      return await ways[way](options);
    } catch (error) {
      return `${error.code}: ${error.message}`;
    }
  },
});

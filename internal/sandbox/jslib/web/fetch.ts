// @globals fetch Headers Request Response
import { type HostError, type Reply, request } from '../runtime';
import { Body } from './fetch/body';
import { Content, ownBytes } from './fetch/content';
import { Download, Exchange, failure } from './fetch/exchange';
import { Headers } from './fetch/headers';
import { type Init, type Outgoing, outgoingOf, Request } from './fetch/request';
import { type Head, hasNoBody, Response, responseOf } from './fetch/response';
import { type Bytes, defineInterfaces } from './idl/conventions';

export { Headers, Request, Response };

defineInterfaces({ Body, Headers, Request, Response });

/** A longer body is streamed. Even as text, this much fits in one frame. */
const largestWhole = 16 << 20;
const noInit: Init = {};

export function fetch(input: unknown, init?: Init | null): Promise<Response> {
  try {
    const outgoing = outgoingOf(input, init ?? noInit);
    const { content } = outgoing;
    const streams = content !== undefined && (content.stream !== undefined || content.data.length > largestWhole);
    const response =
      streams || outgoing.signal !== undefined
        ? sendByHandle(outgoing, streams)
        : request<Head>('http.send', argumentsOf(outgoing), content?.data).then(
            (reply) => received(reply, outgoing),
            fail,
          );
    return outgoing.integrity ? verified(response, outgoing.integrity) : response;
  } catch (error) {
    return Promise.reject(error);
  }
}

function argumentsOf({ url, method, headers, type, redirect }: Outgoing): object {
  return { url, method, headers, type, redirect };
}

function fail(error: HostError): never {
  throw failure('fetch failed', error);
}

/** Takes one more trip to the host, for a handle by which to abort the request or to stream its body. */
async function sendByHandle(outgoing: Outgoing, upload: boolean): Promise<Response> {
  const { signal, content } = outgoing;
  if (signal?.aborted) throw signal.reason;
  const exchange = new Exchange((await request<number>('http.open', { upload }).catch(fail)).value, signal);
  let length: number | undefined;
  if (upload && content !== undefined) {
    const bytes = typeof content.data === 'string' ? ownBytes(content.data) : content.data;
    if (content.stream === undefined) length = bytes.length;
    void exchange.upload(content.stream ?? [bytes]);
  }
  const args = { ...argumentsOf(outgoing), length };
  const reply = await exchange.ask<Head>('http.send', args, 'fetch failed', upload ? undefined : content?.data);
  if (reply.value.handle === undefined) exchange.closed();
  return received(reply, outgoing, exchange);
}

function received({ value: head, body }: Reply<Head>, outgoing: Outgoing, exchange?: Exchange): Response {
  const content = new Content(body as Bytes);
  content.signal = outgoing.signal;
  if (head.handle !== undefined) content.rest = new Download(exchange ?? new Exchange(head.handle, undefined));
  return responseOf(head, outgoing.method === 'HEAD' || hasNoBody(head.status) ? undefined : content);
}

/** Subresource integrity: the body must match one of the digests that use the strongest hash. */
async function verified(pending: Promise<Response>, integrity: string): Promise<Response> {
  const response = await pending;
  const digests = [...integrity.matchAll(/\bsha(256|384|512)-([\w+/-]+)/g)];
  if (digests.length === 0) return response;
  const bits = Math.max(...digests.map((digest) => Number(digest[1])));
  const hash = await crypto.subtle.digest(`SHA-${bits}`, await response.clone().arrayBuffer());
  const actual = btoa(String.fromCharCode(...new Uint8Array(hash))).replaceAll('=', '');
  if (digests.some((digest) => digest[2].replaceAll('-', '+').replaceAll('_', '/') === actual)) return response;
  throw new TypeError('fetch failed', { cause: new Error('integrity mismatch') });
}

// Connects to a server of the official SDK that a tool file exports.
import { CallError, toolByKey } from '../../runtime';
import type { Message, Pipe, Receive } from './pipe';

interface Transport {
  start(): Promise<void>;
  send(message: Message): Promise<void>;
  close(): Promise<void>;
  onmessage?(message: Message): void;
  onclose?(): void;
}

/** The low-level server, which a high-level one holds. */
export interface Server {
  transport?: Transport;
  connect(transport: Transport): Promise<void>;
  close(): Promise<void>;
}

export function connectExported(key: string, receive: Receive): Pipe {
  const server = toolByKey(key)?.server;
  if (server === undefined) throw new CallError('tool_error', 'its file no longer exports it when it is loaded');
  let early: Message[] | undefined = [];
  const transport: Transport = {
    start: async () => {},
    send: async (message) => receive(message, JSON.stringify(message)),
    close: async () => transport.onclose?.(),
  };
  const connect = async (): Promise<void> => {
    // The file may be an entry file too, and have connected the server to an input on which nothing comes.
    if (server.transport !== undefined) await server.close();
    await server.connect(transport);
    const waiting = early ?? [];
    early = undefined;
    for (const message of waiting) transport.onmessage?.(message);
  };
  return { started: connect(), send: (message) => (early ? early.push(message) : transport.onmessage?.(message)) };
}

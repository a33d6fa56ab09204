/** A message of JSON-RPC. */
export interface Message {
  jsonrpc?: '2.0';
  id?: unknown;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: unknown;
}

/** Takes a message from the server, and the same as JSON. */
export type Receive = (message: Message, text: string) => void;

/** Carries messages to a server. One that is sent before the server listens waits for it. */
export interface Pipe {
  send(message: Message): void;
  /** Rejects if the server cannot be started. */
  started: Promise<unknown>;
  /** Adds what is known of the cause to the error that the server ended with. */
  explain?(error: unknown): unknown;
}

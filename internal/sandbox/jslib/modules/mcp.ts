// Passes MCP requests to a server in this worker, each in the frame of its own call. The host may send any worker any
// request, so the handshake is made here, once for each server.
import {
  Call,
  CallError,
  failIfStalled,
  inFlight,
  noFrame,
  notify,
  request,
  retire,
  runIn,
  runTask,
  succeedUnlessRejected,
  timers,
} from '../runtime';
import type { CallHead } from '../runtime/call';
import { connectExported } from './mcp/exported';
import type { Message, Pipe } from './mcp/pipe';
import { type Program, runProgram } from './mcp/program';

interface Head extends CallHead {
  method: string;
  /** The parameters of the client's `initialize`. */
  handshake: object;
  /** Missing where the target is an exported server. */
  program?: Program;
}

/** The work of a server that belongs to no request, from its start on. The host knows it as work of no call. */
class Start extends Call {
  constructor(
    head: Head,
    private readonly channel: Channel,
  ) {
    super(0, '', { op: 'mcp', target: head.target, caller: { tenant: '', user: '', agent: '', namespaces: null } });
  }

  override fail(error: unknown): void {
    // A server that has started outlives an uncaught error, though not its own exit.
    if (this.channel.greeting === undefined || error instanceof CallError) this.channel.end(error);
  }
}

class Channel {
  /** The server's answer to `initialize`. */
  greeting: string | undefined;
  readonly #target: string;
  readonly #pending = new Map<unknown, Call>();
  /** What waits for the handshake, or for a turn of its own. */
  readonly #queue: (() => void)[] = [];
  #pipe: Pipe | undefined;
  #start: Start | undefined;

  constructor(target: string) {
    this.#target = target;
  }

  take(call: Call, params: string): void {
    const head = call.head as Head;
    const deliver = (): void => runTask(call.newFrame(), () => this.#deliver(call, params));
    const alone = this.greeting !== undefined && this.#pending.size === 0;
    this.#pending.set(call.id, call);
    call.signal.addEventListener('abort', () => this.#cancel(call));
    if (alone) deliver();
    else if (this.#queue.push(deliver) === 1) this.#deliverNext();
    if (this.#start === undefined) this.#begin(head);
  }

  end(error: unknown): void {
    channels.delete(this.#target);
    inFlight.delete(0);
    // A program cannot be run twice in one worker.
    retire();
    const failure = this.#pipe?.explain?.(error) ?? error;
    for (const call of this.#pending.values()) call.fail(failure);
  }

  #begin(head: Head): void {
    const start = new Start(head, this);
    this.#start = start;
    failIfStalled(start, 'it came to its end without answering on its standard input and output');
    runTask(start.newFrame(), () => {
      const receive = (message: Message, text: string): void => this.#receive(message, text);
      this.#pipe = head.program
        ? runProgram(head.target, head.program, receive)
        : connectExported(head.target, receive);
      this.#send({ id: 0, method: 'initialize', params: head.handshake });
      this.#pipe.started.catch((error) => this.end(error));
    });
  }

  /** A server that reads in a loop would handle two messages of one turn in the frame of the first. */
  #deliverNext(): void {
    if (this.greeting === undefined || this.#queue.length === 0) return;
    runIn(noFrame, timers.setImmediate, () => {
      const deliver = this.#queue.shift();
      this.#deliverNext();
      deliver?.();
    });
  }

  #deliver(call: Call, params: string): void {
    const { method } = call.head as Head;
    if (method === 'initialize') this.#answer(call.id, this.greeting as string);
    else if (!call.cancelled)
      this.#send({ id: call.id, method, params: params === '' ? undefined : JSON.parse(params) });
  }

  #cancel({ id }: Call): void {
    if (this.#pending.delete(id) && this.greeting !== undefined) {
      this.#send({ method: 'notifications/cancelled', params: { requestId: id } });
    }
  }

  #send(message: Message): void {
    this.#pipe?.send({ jsonrpc: '2.0', ...message });
  }

  #answer(id: unknown, text: string): void {
    const call = this.#pending.get(id);
    if (this.#pending.delete(id)) succeedUnlessRejected(call as Call, '', text);
  }

  #receive({ id, method, params }: Message, text: string): void {
    const server = this.#target;
    if (method === undefined) {
      if (id === 0) this.#greeted(text);
      else this.#answer(id, text);
    } else if (id === undefined) {
      notify('mcp.notify', { server, method, params });
    } else {
      request<Message>('mcp.request', { server, method, params }).then(
        ({ value }) => this.#send({ ...value, id }),
        ({ message }) => this.#send({ id, error: { code: -32603, message } }),
      );
    }
  }

  #greeted(text: string): void {
    if (this.greeting !== undefined) return;
    this.greeting = text;
    inFlight.delete(0);
    runIn((this.#start as Start).newFrame(), timers.setImmediate, () => {
      this.#send({ method: 'notifications/initialized' });
    });
    this.#deliverNext();
  }
}

const channels = new Map<string, Channel>();

/** Sends a request, and ends the call with the server's whole response. */
export function exchange(call: Call, params: string): void {
  const { target } = call.head;
  const channel = channels.get(target) ?? new Channel(target);
  channels.set(target, channel);
  channel.take(call, params);
}

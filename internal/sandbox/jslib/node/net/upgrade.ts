// A connection on which HTTP has given way to another protocol. The host does a WebSocket's framing, so that it can
// guard whole messages, and a recording holds them as they read.
import { noFrame } from '../../runtime';
import { Connection } from './connection';

export const opcodes = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 };

export class Upgrade extends Connection {
  /** `opcode` is undefined unless the protocol is WebSocket. */
  receive(done: (data: Uint8Array, ended: boolean, opcode?: number) => void): void {
    // A socket's reads belong to no call, but these have to be in the call's recording.
    const frame = this.frame.call?.cancelled ? noFrame : this.frame;
    this.ask<{ opcode?: number; end?: boolean }>(frame, 'upgrade.read', {}, undefined, ({ value, body }) =>
      this.received(() => done(body, value.end === true, value.opcode)),
    );
  }

  /** Without data, it ends this direction. */
  send(opcode: number | undefined, data: Uint8Array | undefined, done: () => void): void {
    this.transmit('upgrade.write', { opcode, end: data === undefined }, data, done);
  }

  override read(done: (piece: Uint8Array, ended: boolean) => void): void {
    this.receive(done);
  }

  protected override writePiece(bytes: Uint8Array | undefined, done: () => void): void {
    this.send(undefined, bytes, done);
  }

  /** The host's connections have their own options. */
  override set(): void {}
}

// Packages such as `ws` speak WebSocket frames over the socket of an upgrade, and the host speaks messages.
import { opcodes, Upgrade } from '../net/upgrade';

/** The header of a server's frame that holds a whole message. */
function headerOf(opcode: number, length: number): Buffer {
  const extra = length < 126 ? 0 : length < 2 ** 16 ? 2 : 8;
  const header = Buffer.alloc(2 + extra);
  header[0] = 0x80 | opcode;
  header[1] = extra === 0 ? length : extra === 2 ? 126 : 127;
  if (extra === 2) header.writeUInt16BE(length, 2);
  if (extra === 8) header.writeUInt32BE(length, 6);
  return header;
}

export class FramedUpgrade extends Upgrade {
  /** What has been written of the next frames, and how much of that there must be for it to be worth a look. */
  #written: Uint8Array[] = [];
  #missing = 2;
  /** The message whose frames are still being written. */
  #opcode = 0;
  #parts: Uint8Array[] = [];

  override read(done: (piece: Uint8Array, ended: boolean) => void): void {
    this.receive((data, ended, opcode = 0) => done(Buffer.concat([headerOf(opcode, data.length), data]), ended));
  }

  protected override writePiece(bytes: Uint8Array | undefined, done: () => void): void {
    if (bytes === undefined) {
      super.writePiece(bytes, done);
      return;
    }
    // The writer may reuse its bytes once it is told that they are written.
    this.#written.push(Buffer.from(bytes));
    this.#missing -= bytes.length;
    this.#sendFrames(done);
  }

  #sendFrames(done: () => void): void {
    for (let frame = this.#takeFrame(); frame !== undefined; frame = this.#takeFrame()) {
      const { opcode, last, payload } = frame;
      const control = opcode >= opcodes.close;
      if (!control) {
        this.#opcode = opcode || this.#opcode;
        this.#parts.push(payload);
        if (!last) continue;
      }
      const message = control ? payload : Buffer.concat(this.#parts.splice(0));
      this.send(control ? opcode : this.#opcode, message, () => this.#sendFrames(done));
      return;
    }
    done();
  }

  #takeFrame(): { opcode: number; last: boolean; payload: Uint8Array } | undefined {
    if (this.#missing > 0) return undefined;
    const bytes = (this.#written.length === 1 ? this.#written[0] : Buffer.concat(this.#written)) as Buffer;
    const short = bytes[1] & 0x7f;
    const mask = short < 126 ? 2 : short === 126 ? 4 : 10;
    const start = bytes[1] & 0x80 ? mask + 4 : mask;
    let end = start;
    if (bytes.length >= start)
      end += short < 126 ? short : short === 126 ? bytes.readUInt16BE(2) : bytes.readUIntBE(4, 6);
    this.#written = [bytes];
    this.#missing = end - bytes.length;
    if (this.#missing > 0) return undefined;
    this.#written = [bytes.subarray(end)];
    this.#missing += 2;
    const payload = bytes.subarray(start, end);
    if (start > mask) for (let i = 0; i < payload.length; i++) payload[i] ^= bytes[mask + (i & 3)];
    return { opcode: bytes[0] & 0x0f, last: bytes[0] >= 0x80, payload };
  }
}

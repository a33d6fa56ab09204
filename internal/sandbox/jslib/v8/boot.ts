// Deno's main module. Deno lets a module read any file that it imports, so all other code comes over the pipe and is
// evaluated, starting with the worker: its length, and then its text.
import { core } from './deno';

function read(length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  for (let filled = 0; filled < length; ) {
    const count = core.readSync(0, bytes.subarray(filled));
    if (!count) throw new Error('the host has gone');
    filled += count;
  }
  return bytes;
}

const length = new DataView(read(4).buffer).getUint32(0, true);
const [, failure] = core.evalContext(core.decode(read(length)), 'toolrack:v8/worker');
if (failure) throw failure.thrown;

import { Readable } from 'node:stream';
import getStream from 'get-stream';

export default async (server) => {
  return [await getStream(Readable.from(['a', 'b'])), await getStream((await fetch(`${server}/echo`)).body)];
};

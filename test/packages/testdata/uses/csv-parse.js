import { Readable } from 'node:stream';
import { parse } from 'csv-parse';

export default () => {
  return Readable.from(['\ufeffa,b\r\n1,"x,', ' é"\r\n'])
    .pipe(parse({ bom: true, columns: true, cast: true }))
    .toArray();
};

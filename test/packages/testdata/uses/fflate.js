import { gunzipSync } from 'node:zlib';
import { gzipSync, strToU8 } from 'fflate';

export default () => {
  return gunzipSync(gzipSync(strToU8('héllo '.repeat(20)))).toString();
};

// Packages that ship no types, each described by the Node module that it was taken from.
declare module 'readable-stream/lib/stream.js' {
  import Stream from 'node:stream';
  export default Stream;
}

declare module '@pkgjs/parseargs' {
  export { parseArgs } from 'node:util';
}

declare module 'punycode/punycode.js' {
  import punycode from 'node:punycode';
  export default punycode;
}

// @engine embedded
// @module node:stream/web
import { lazy } from '../runtime';
import * as streams from '../web/streams';

const web = { ...streams };
for (const name of ['TextEncoderStream', 'TextDecoderStream', 'CompressionStream', 'DecompressionStream'] as const) {
  lazy(web, name, () => globalThis[name], true);
}

export default web;

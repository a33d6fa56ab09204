// @engine v8
// @module node:buffer
// The engine's own module, with the Blob and File that fetch and results know.
import { lazy, v8 } from '../runtime';

const buffer = Object.defineProperties({}, Object.getOwnPropertyDescriptors(v8?.module('node:buffer')));
for (const name of ['Blob', 'File'] as const) lazy(buffer, name, () => globalThis[name], true);

export default buffer;

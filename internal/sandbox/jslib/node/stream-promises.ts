// @engine embedded
// @module node:stream/promises
import { promises } from 'node:stream';

export default promises;

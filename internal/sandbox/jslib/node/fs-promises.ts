// @module node:fs/promises
import fs from './fs';

export default fs.promises;

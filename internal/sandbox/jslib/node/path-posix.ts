// @module node:path/posix
import { posix } from './path';

export default posix;

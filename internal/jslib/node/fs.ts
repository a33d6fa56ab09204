// @module node:fs
import { constants } from './fs/constants';

export default { constants, promises: { constants } };

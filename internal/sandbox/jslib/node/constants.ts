// @module node:constants
import { constants as fileConstants } from 'node:fs';
import { constants } from 'node:os';

export default { ...constants.errno, ...constants.priority, ...constants.signals, ...fileConstants };

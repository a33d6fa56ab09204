// @module node:tty
import { lacking } from './misuse';

export default { ...lacking('node:tty', ['ReadStream', 'WriteStream']), isatty: (): boolean => false };

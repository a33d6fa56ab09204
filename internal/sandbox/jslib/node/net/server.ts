import { coded } from '../misuse';

/** The server side of a module. It can be imported and extended, and says what is wrong when it is used. */
export function cannotListen(module: string): Record<'Server' | 'createServer', () => never> {
  function Server(): never {
    const message = `${module}.createServer is not supported in toolrack's sandbox: a tool can connect, but cannot listen`;
    throw coded(Error, 'ERR_NOT_SUPPORTED', message);
  }
  return { Server, createServer: Server };
}

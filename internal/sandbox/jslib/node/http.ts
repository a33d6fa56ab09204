// @module node:http
import { lazy } from '../runtime';
import { client, clientModule } from './http/module';
import { METHODS, STATUS_CODES } from './http/names';
import { checkHeaderValue, checkToken } from './http/validate';
import { lacking } from './misuse';

const http = Object.assign(clientModule('http'), {
  METHODS,
  STATUS_CODES,
  maxHeaderSize: 16384,
  validateHeaderName: checkToken,
  validateHeaderValue: checkHeaderValue,
  ...lacking('http', ['ServerResponse']),
});
for (const name of ['ClientRequest', 'IncomingMessage', 'OutgoingMessage'] as const) {
  lazy(http, name, () => client()[name], true);
}

export default http;

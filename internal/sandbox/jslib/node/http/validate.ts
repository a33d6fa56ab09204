import { coded } from '../misuse';

export function checkToken(text: unknown, label = 'Header name'): void {
  if (typeof text === 'string' && /^[\^`\w\-!#$%&'*+.|~]+$/.test(text)) return;
  throw coded(TypeError, 'ERR_INVALID_HTTP_TOKEN', `${label} must be a valid HTTP token ["${text}"]`);
}

export function checkHeaderValue(name: string, value: unknown): void {
  if (value === undefined) {
    throw coded(TypeError, 'ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`);
  }
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
    throw coded(TypeError, 'ERR_INVALID_CHAR', `Invalid character in header content ["${name}"]`);
  }
}

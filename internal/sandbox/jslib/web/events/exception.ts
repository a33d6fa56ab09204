import { defineInterfaces } from '../idl/conventions';

const legacy: Record<string, [code: number, constant: string]> = {
  IndexSizeError: [1, 'INDEX_SIZE_ERR'],
  HierarchyRequestError: [3, 'HIERARCHY_REQUEST_ERR'],
  WrongDocumentError: [4, 'WRONG_DOCUMENT_ERR'],
  InvalidCharacterError: [5, 'INVALID_CHARACTER_ERR'],
  NoModificationAllowedError: [7, 'NO_MODIFICATION_ALLOWED_ERR'],
  NotFoundError: [8, 'NOT_FOUND_ERR'],
  NotSupportedError: [9, 'NOT_SUPPORTED_ERR'],
  InUseAttributeError: [10, 'INUSE_ATTRIBUTE_ERR'],
  InvalidStateError: [11, 'INVALID_STATE_ERR'],
  SyntaxError: [12, 'SYNTAX_ERR'],
  InvalidModificationError: [13, 'INVALID_MODIFICATION_ERR'],
  NamespaceError: [14, 'NAMESPACE_ERR'],
  InvalidAccessError: [15, 'INVALID_ACCESS_ERR'],
  TypeMismatchError: [17, 'TYPE_MISMATCH_ERR'],
  SecurityError: [18, 'SECURITY_ERR'],
  NetworkError: [19, 'NETWORK_ERR'],
  AbortError: [20, 'ABORT_ERR'],
  URLMismatchError: [21, 'URL_MISMATCH_ERR'],
  QuotaExceededError: [22, 'QUOTA_EXCEEDED_ERR'],
  TimeoutError: [23, 'TIMEOUT_ERR'],
  InvalidNodeTypeError: [24, 'INVALID_NODE_TYPE_ERR'],
  DataCloneError: [25, 'DATA_CLONE_ERR'],
};

export class DOMException extends Error {
  readonly #name: string;
  readonly #message: string;

  constructor(message: unknown = '', options: string | { name?: string; cause?: unknown } = 'Error') {
    const detailed = typeof options === 'object' && options !== null;
    super(undefined, detailed ? options : undefined);
    this.#name = `${detailed ? (options.name ?? 'Error') : options}`;
    this.#message = `${message}`;
    Error.captureStackTrace(this, new.target);
  }

  // The engine may ask for these while `super` runs, before the fields exist.
  override get name(): string {
    return #name in this ? this.#name : 'Error';
  }

  override get message(): string {
    return #message in this ? this.#message : '';
  }

  get code(): number {
    return Object.hasOwn(legacy, this.name) ? legacy[this.name][0] : 0;
  }
}

defineInterfaces({ DOMException });
const constants = Object.fromEntries(Object.values(legacy).map(([code, constant]) => [constant, code]));
Object.assign(DOMException, constants);
Object.assign(DOMException.prototype, constants);

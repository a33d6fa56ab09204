// Results that are lists of parts. MCP, the AI SDK, LangChain and OpenCode each spell the same few parts their own way.
import { type Call, CallError } from './call';
import { native } from './engine';
import { type Attachment, describeAttachment, toJSON } from './json';

type Fields = Record<string, unknown>;

/** Text, or a file. */
type Part = string | Attachment;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

const firstText = (...values: unknown[]): string | undefined => values.find((value) => typeof value === 'string');

const encode = (text: string, encoding: 'utf8' | 'base64'): Uint8Array =>
  native<(text: string, encoding: string) => Uint8Array>('buffer.encode')(text, encoding);

/** Reads bytes, base64 or a data URL. Any other URL is given back as text, since nothing is fetched for a result. */
export function contentsOf(source: unknown): Part | undefined {
  if (source instanceof ArrayBuffer) return { bytes: new Uint8Array(source) };
  if (ArrayBuffer.isView(source)) return { bytes: new Uint8Array(source.buffer, source.byteOffset, source.byteLength) };
  const text = isObject(source) ? firstText(source.href) : firstText(source);
  if (text === undefined) return undefined;
  if (!text.startsWith('data:')) return text.includes(':') ? text : { bytes: encode(text, 'base64') };
  const comma = text.indexOf(',');
  const [mediaType, ...parameters] = text.slice('data:'.length, comma).split(';');
  const data = text.slice(comma + 1);
  const bytes = parameters.includes('base64') ? encode(data, 'base64') : encode(decodeURIComponent(data), 'utf8');
  return { mediaType, bytes };
}

const fileKinds = /^(image|audio|video|file|media|resource)([-_](data|url|link))?$/;

function partOf(block: unknown): Part | undefined {
  if (!isObject(block)) return undefined;
  if (block.type === 'text') return firstText(block.text);
  if (block.type === 'resource_link') return firstText(block.uri);
  if (typeof block.type !== 'string' || !fileKinds.test(block.type)) return undefined;
  const nested = [block.resource, block.source, block.image_url, block.data].find(
    (value) => isObject(value) && Object.getPrototypeOf(value) === Object.prototype,
  );
  const fields: Fields = { ...block, data: nested ? undefined : block.data, ...(nested as Fields | undefined) };
  const source = fields.data ?? fields.blob ?? fields.url ?? fields.image_url;
  const contents: Part | undefined =
    source === undefined && typeof fields.text === 'string'
      ? { bytes: encode(fields.text, 'utf8') }
      : contentsOf(source);
  if (typeof contents !== 'object') return contents;
  return {
    name: firstText(fields.filename, (fields.metadata as Fields | undefined)?.filename),
    uri: firstText(fields.uri),
    mediaType:
      contents.mediaType ||
      firstText(fields.mediaType, fields.mimeType, fields.mime_type, fields.media_type, fields.mime),
    bytes: contents.bytes,
  };
}

function gather(parts: Part[], call: Call): unknown {
  const files = parts.filter((part) => typeof part === 'object');
  call.attachments = [...(call.attachments ?? []), ...files];
  const text = parts.filter((part) => typeof part === 'string').join('\n');
  // Providers refuse an empty text beside an image.
  return text === '' && files.length > 0 ? files.map(describeAttachment) : text;
}

/** Attaches the files among blocks to the call, and returns their text. A block of an unknown kind stays JSON. */
export function takeBlocks(blocks: unknown[], call: Call): unknown {
  return gather(
    blocks.map((block) => partOf(block) ?? toJSON(block)),
    call,
  );
}

/** Takes apart a list that is certainly content blocks. Any other value, such as a list of links, is returned as it is. */
export function takeIfBlocks(value: unknown, call: Call): unknown {
  if (!Array.isArray(value) || partOf(value[0]) === undefined) return value;
  const parts = value.map(partOf);
  if (parts.includes(undefined)) return value;
  const certain =
    parts.some((part) => typeof part === 'object') ||
    value.every((block: Fields) => block.type === 'text' && Object.keys(block).length === 2);
  return certain ? gather(parts as Part[], call) : value;
}

const mcpMembers = ['content', 'structuredContent', 'isError', '_meta'];
const mcpKinds = ['text', 'image', 'audio', 'resource', 'resource_link'];

export interface McpResult {
  content: Fields[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: unknown;
}

/** Whether a value is what a tool of an MCP server returns, and nothing more. */
export function isMcpResult(value: unknown): value is McpResult {
  return (
    isObject(value) &&
    Array.isArray(value.content) &&
    (value.content.length > 0 || 'structuredContent' in value) &&
    Object.keys(value).every((key) => mcpMembers.includes(key)) &&
    value.content.every((block) => mcpKinds.includes(block?.type) && partOf(block) !== undefined)
  );
}

/** Returns the result within an MCP result, and the text for a model where that is something else. */
export function takeMcpResult(result: McpResult, call: Call): [value: unknown, forModel?: unknown] {
  const text = takeBlocks(result.content, call);
  if (result.isError) throw new CallError('tool_error', firstText(text) || 'the tool reported an error');
  call.data ??= result._meta;
  const { structuredContent } = result;
  if (structuredContent === undefined) return [text];
  return [structuredContent, firstText(text) && text !== toJSON(structuredContent) ? text : undefined];
}

// The other styles allow any key, so one that is meant to ask for approval cannot be refused as unknown. It asks.
import { alwaysAsk } from './style';

const spellings = [
  'approval',
  'approvalneeded',
  'approvalrequired',
  'askapproval',
  'confirmationrequired',
  'needsapproval',
  'needsconfirmation',
  'requiresapproval',
  'requiresconfirmation',
];

/** How many letters must be added, dropped or changed to make one word of the other. */
function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++)
      next.push(Math.min(row[j] + (a[i] === b[j] ? 0 : 1), row[j + 1] + 1, next[j] + 1));
    row = next;
  }
  return row[b.length];
}

export function isApprovalKey(key: string): boolean {
  // Every key of every tool comes here, and few pass this.
  if (!/pp|ov|firm/i.test(key)) return false;
  const word = key.toLowerCase().replace(/[_-]|user|human/g, '');
  return spellings.some((spelling) => distance(word, spelling) <= (spelling.length > 12 ? 2 : 1));
}

/** Whether one of these parts of a tool asks for approval, in any spelling. An object there is a service or a setting. */
export function wantsApproval(...parts: (object | undefined)[]): boolean {
  return parts.some((part = {}) =>
    [...Object.keys(part).filter(isApprovalKey), 'needsApproval'].some((key) => {
      const value = Reflect.get(part, key);
      return value && value !== 'never' && typeof value !== 'object';
    }),
  );
}

/** The part of a definition that asks, if the tool wants it to. */
export const approvalIn = (...parts: (object | undefined)[]): typeof alwaysAsk | undefined =>
  wantsApproval(...parts) ? alwaysAsk : undefined;

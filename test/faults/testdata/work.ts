import { defineTool } from 'toolrack';

// The test fills these in for each version that it submits.
const upstream: string = 'UPSTREAM';
const version: string = 'VERSION';
const engine = 'WebAssembly' in globalThis ? 'v8' : 'embedded';

function effectful(idempotent: boolean) {
  return defineTool({
    description: 'Has one effect upstream, and tells for whom.',
    input: { type: 'object', properties: { nonce: { type: 'string' } }, required: ['nonce'] },
    idempotent,
    async execute({ nonce }, { tenant, user, callId }) {
      const response = await fetch(`${upstream}/?call=${callId}`, { method: 'POST', body: String(nonce) });
      return { nonce: await response.text(), tenant, user, callId, version, engine };
    },
  });
}

export const charge = effectful(false);
export const assign = effectful(true);

import { defineTool } from 'toolrack';

const service = { type: 'string', description: 'The name of a service, such as OrderService.' };

export const service_health = defineTool({
  description: 'Says whether a service is healthy, degraded or down.',
  input: {
    type: 'object',
    properties: { service, region: { enum: ['eu', 'us'], type: 'string' }, minutes: { type: 'integer', default: 5 } },
    required: ['service'],
  },
  execute(input) {
    console.log('checking', input.service);
    if (input.service === 'Nothing') throw new Error('there is no service named Nothing');
    return { ...input, status: 'degraded' };
  },
});

export const restart_service = defineTool({
  description: 'Restarts the instances of a service, one at a time.',
  input: { type: 'object', properties: { service }, required: ['service'] },
  needsApproval: true,
  execute: (input) => `Restarted ${input.service}.`,
});

export const list_instances = {
  description: 'Lists the instances of a service, with their load.',
  parameters: { type: 'object', properties: { service } },
  context: {},
  execute: async () => ({
    llmResult: { count: 2 },
    additionalData: {
      instances: [
        { instance: 'orders-7f9c', zone: 'eu-west-1a', state: 'ready', cpu: 0.41 },
        { instance: 'orders-b21d', zone: 'eu-west-1b', state: 'crashing', cpu: 0.98 },
      ],
      load: `data:image/svg+xml,${encodeURIComponent(
        '<svg xmlns="http://www.w3.org/2000/svg" width="240" height="48"><path d="M0 40l80-6 80 2 80-30" fill="none" stroke="teal"/></svg>',
      )}`,
    },
  }),
};

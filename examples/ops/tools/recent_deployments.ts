import { defineTool, sql } from 'toolrack';

const db = sql('deployments');

export default defineTool({
  description: 'Lists the latest deployments, newest first. Use it to find what changed before a service went wrong.',
  input: {
    type: 'object',
    properties: {
      service: { type: 'string', description: 'Leave it out for all services.' },
      limit: { type: 'integer', minimum: 1, maximum: 50, default: 5, description: 'How many to list.' },
    },
  },
  execute: async ({ service, limit = 5 }) => ({
    deployments: await db`
      select service, version, finished, outcome, summary
      from deployments
      ${service ? db`where service = ${service}` : db``}
      order by finished desc
      limit ${limit}`,
  }),
});

import { defineTool } from 'toolrack';
import { findService, serviceInput } from '../lib/services';

export default defineTool({
  description: 'Says whether a service is healthy, degraded or down, with the figures behind that.',
  input: { type: 'object', properties: { service: serviceInput }, required: ['service'] },
  execute({ service }, ctx) {
    const { name, instances, errorRate, p99Ms } = findService(service);
    const strained = instances.ready < instances.wanted || errorRate > Number(ctx.context.maxErrorRate);
    const status = instances.ready === 0 ? 'down' : strained ? 'degraded' : 'healthy';
    return { service: name, status, instances, errorRate, p99Ms };
  },
});

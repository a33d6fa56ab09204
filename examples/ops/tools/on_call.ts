import { defineTool } from 'toolrack';
import rota from '../data/rota.json';
import { findService, serviceInput } from '../lib/services';

export default defineTool({
  description: 'Says whom to page about a service, and in which channel its team talks.',
  input: {
    type: 'object',
    properties: {
      service: serviceInput,
      hour: { type: 'integer', minimum: 0, maximum: 23, description: 'The hour of the day in UTC. Leave out for now.' },
    },
    required: ['service'],
  },
  execute({ service, hour = new Date().getUTCHours() }) {
    const { team } = findService(service);
    const { channel, shifts } = rota[team as keyof typeof rota];
    const shift = Math.floor((hour * shifts.length) / 24);
    return { team, channel, page: shifts[shift], backup: shifts[(shift + 1) % shifts.length] };
  },
});

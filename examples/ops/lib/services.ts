import services from '../data/services.json';

export type Service = (typeof services)[number];

export const serviceInput = {
  type: 'string',
  enum: services.map((service) => service.name),
  description: 'The name of the service.',
} as const;

export function findService(name: string): Service {
  const service = services.find((candidate) => candidate.name === name);
  if (service === undefined) throw new Error(`there is no service named ${name}`);
  return service;
}

import Stripe from 'stripe';

export default async (server) => {
  const { hostname, port } = new URL(server);
  const stripe = new Stripe('made-up', { host: hostname, port, protocol: 'http' });
  const header = stripe.webhooks.generateTestHeaderString({ payload: '{}', secret: 'made-up', timestamp: 1 });
  return [await stripe.customers.create({ name: 'Alpha', metadata: { plan: 'team' } }), header];
};

import { callTool } from 'toolrack/test';
import { describe, expect, it } from 'vitest';

describe('service_health', () => {
  it.each([
    ['OrderService', 'healthy'],
    ['PaymentService', 'degraded'],
    ['MailService', 'down'],
  ])('finds %s %s', async (service, status) => {
    expect(await callTool('service_health', { service })).toMatchObject({ service, status });
  });

  it('takes the error rate that is tolerated from its context', async () => {
    const health = await callTool('service_health', { service: 'OrderService' }, { context: { maxErrorRate: 0.001 } });
    expect(health).toHaveProperty('status', 'degraded');
  });

  it('refuses a service that does not exist', async () => {
    await expect(callTool('service_health', { service: 'Mainframe' })).rejects.toHaveProperty('code', 'invalid_input');
  });
});

describe('queue_depth', () => {
  it('lists the deepest first, and says which will not drain', async () => {
    expect(await callTool('queue_depth')).toMatchObject({
      queues: [
        { name: 'order-placed', outlook: 'growing' },
        { name: 'order-shipped', outlook: 'growing' },
        { name: 'payment-taken', outlook: 'empty in 2 s' },
      ],
    });
  });
});

describe('recent_deployments', () => {
  it("gives one service's, newest first", async () => {
    type Found = { deployments: { service: string; finished: string }[] };
    const { deployments } = await callTool<Found>('recent_deployments', { service: 'PaymentService' });
    expect(new Set(deployments.map(({ service }) => service))).toEqual(new Set(['PaymentService']));
    const times = deployments.map(({ finished }) => finished);
    expect(times).toEqual(times.toSorted().toReversed());
  });
});

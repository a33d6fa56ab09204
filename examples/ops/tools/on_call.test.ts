import type { ToolContext } from 'toolrack';
import { afterEach, expect, test, vi } from 'vitest';
import onCall from './on_call';

afterEach(() => vi.useRealTimers());

test.each([
  ['00:00', 'warehouse-night', 'warehouse-day'],
  ['08:00', 'warehouse-day', 'warehouse-evening'],
  ['23:59', 'warehouse-evening', 'warehouse-night'],
])('at %s it pages %s', (time, page, backup) => {
  vi.setSystemTime(`2026-03-05T${time}Z`);
  expect(onCall.execute({ service: 'StockService' }, {} as ToolContext)).toMatchObject({ page, backup });
});
